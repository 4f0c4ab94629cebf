/** An expected failure. Its message gives the cause and the fix, and is fit to show without a stack. */
export class ThreadkeepError extends Error {
  override readonly name: string = 'ThreadkeepError';

  /** @param code Stable and upper case, such as `SESSION_BUSY`. */
  constructor(
    readonly code: string,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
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
