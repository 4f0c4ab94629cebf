import { type Host, isThreadkeepError, messageOf } from '@threadkeep/sdk';

/** Failures that are no fault of the request, and may pass. */
const UNAVAILABLE = [
  'CLOSED',
  'QUEUE_FULL',
  'SESSION_BUSY',
  'STORAGE_FAILED',
  'STORE_DAMAGED',
  'LEASE_LOST',
  'MODEL_FAILED',
  'COMPACTION_FAILED',
  'TIMEOUT',
  'INTERNAL',
];

/** An error in OpenClaw's shape, with our own code among its details. */
export function describeError(
  error: unknown,
  host: Host,
): { code: string; message: string; details: { code: string } } {
  if (!isThreadkeepError(error))
    host.log.error(`A request failed: ${error instanceof Error ? error.stack : messageOf(error)}`);
  const code = isThreadkeepError(error) ? error.code : 'INTERNAL';
  return {
    code: UNAVAILABLE.includes(code) ? 'UNAVAILABLE' : 'INVALID_REQUEST',
    message: host.redact(messageOf(error)),
    details: { code },
  };
}
