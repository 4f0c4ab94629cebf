import { type Host, isThreadkeepError, messageOf } from '@threadkeep/sdk';

/** An error in OpenClaw's shape, with our own code among its details. `UNAVAILABLE` is no fault of the request. */
export function describeError(
  error: unknown,
  host: Host,
): { code: string; message: string; details: { code: string } } {
  const message = host.redact(messageOf(error));
  if (isThreadkeepError(error)) {
    const isUnavailable = error.retryable || error.code === 'MODEL_FAILED' || error.code === 'COMPACTION_FAILED';
    return { code: isUnavailable ? 'UNAVAILABLE' : 'INVALID_REQUEST', message, details: { code: error.code } };
  }
  host.log.error(`A request failed: ${error instanceof Error ? error.stack : message}`);
  return { code: 'UNAVAILABLE', message, details: { code: 'INTERNAL' } };
}
