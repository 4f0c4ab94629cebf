import { type Host, isThreadkeepError, messageOf, ThreadkeepError } from '@threadkeep/sdk';
import type { Protocol } from './settings.js';

/** A refusal with details that OpenClaw's clients act on. */
export class ProtocolError extends ThreadkeepError {
  constructor(
    code: string,
    message: string,
    readonly details: Record<string, unknown>,
  ) {
    super(code, message);
  }
}

interface ErrorFrame {
  code: string;
  message: string;
  details: { code: string };
  retryable?: boolean;
  retryAfterMs?: number;
}

/** An error in OpenClaw's shape, with our own code among its details. `UNAVAILABLE` is no fault of the request. */
export function describeError(error: unknown, host: Host, protocol: Protocol = 3): ErrorFrame {
  const message = host.redact(messageOf(error));
  if (isThreadkeepError(error)) {
    const { code, retryable, retryAfterMs } = error;
    const isUnavailable = retryable || code === 'MODEL_FAILED' || code === 'COMPACTION_FAILED';
    return {
      code: isUnavailable ? 'UNAVAILABLE' : 'INVALID_REQUEST',
      message,
      details: { code, ...(error instanceof ProtocolError && error.details) },
      ...(protocol === 4 && retryable && { retryable, retryAfterMs }),
    };
  }
  host.log.error(`A request failed: ${error instanceof Error ? error.stack : message}`);
  return { code: 'UNAVAILABLE', message, details: { code: 'INTERNAL' } };
}
