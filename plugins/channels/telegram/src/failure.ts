import { markupError, sendError } from '@threadkeep/channel';
import { messageOf, type ThreadkeepError } from '@threadkeep/sdk';

/** A refusal by the Bot API, as grammY reports it. */
export interface ApiFailure {
  error_code?: number;
  description?: string;
  parameters?: { retry_after?: number; migrate_to_chat_id?: number };
}

/** A bad request or a ban is final. A wrong token, which can also give 404, is not: the operator can correct it. */
export function asSendError(cause: unknown): ThreadkeepError {
  const { error_code: code, description = '', parameters } = cause as ApiFailure;
  if (code === 400 && /entit|url/i.test(description)) return markupError(messageOf(cause));
  return sendError(messageOf(cause), code === 404 ? undefined : code, parameters?.retry_after);
}
