import { messageOf, ThreadkeepError } from '@threadkeep/sdk';

/** A refusal by the Bot API, as grammY reports it. */
export interface ApiFailure {
  error_code?: number;
  description?: string;
  parameters?: { retry_after?: number; migrate_to_chat_id?: number };
}

/** A bad request or a ban is final. A wrong token, 401 or 404, is not: the operator can correct it. */
export function asSendError(cause: unknown): ThreadkeepError {
  const { error_code: code, parameters: { retry_after: seconds } = {} } = cause as ApiFailure;
  return new ThreadkeepError('SEND_FAILED', `Telegram: ${messageOf(cause)}`, {
    retryable: code !== 400 && code !== 403,
    retryAfterMs: seconds && seconds * 1000,
  });
}
