/** Codes whose failures pass by themselves, unless the error says otherwise. */
const RETRYABLE_CODES = new Set([
  'CLOSED',
  'LEASE_LOST',
  'QUEUE_FULL',
  'SESSION_BUSY',
  'STORAGE_FAILED',
  'STORE_DAMAGED',
  'TIMEOUT',
]);

/** An error's cause, and whether to try again. */
export interface FailureOptions extends ErrorOptions {
  /** Whether the same work may succeed later. By default, only failures of the storage and timeouts may. */
  retryable?: boolean;
  /** The wait that the failing service asked for. */
  retryAfterMs?: number;
}

/**
 * An expected failure. Its message gives the cause and the fix, and is fit to show without a stack.
 * @example throw new ThreadkeepError('RATE_LIMITED', 'The platform asks us to wait.', { retryable: true, retryAfterMs: 5000 });
 */
export class ThreadkeepError extends Error {
  override readonly name: string = 'ThreadkeepError';
  readonly retryable: boolean;
  readonly retryAfterMs?: number;

  /** @param code Stable and upper case, such as `SESSION_BUSY`. */
  constructor(
    readonly code: string,
    message: string,
    options: FailureOptions = {},
  ) {
    super(message, options);
    this.retryable = options.retryable ?? RETRYABLE_CODES.has(code);
    this.retryAfterMs = options.retryAfterMs;
  }
}

/** Whether an error says that the same work may succeed later. */
export function isRetryable(error: unknown): error is ThreadkeepError {
  return isThreadkeepError(error) && error.retryable;
}

/** Use this in place of `instanceof`, which fails when a plugin brings its own copy of the SDK. */
export function isThreadkeepError(error: unknown, code?: string): error is ThreadkeepError {
  if (!(error instanceof Error) || error.name !== 'ThreadkeepError') return false;
  return code === undefined || (error as ThreadkeepError).code === code;
}

/** The message of anything thrown. */
export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
