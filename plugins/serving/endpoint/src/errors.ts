import { type ChatFailure, type ChatReply, isModelError, isThreadkeepError, type ModelFailure } from '@threadkeep/sdk';

/** An error whose message is meant for the client. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    readonly code: string,
    message: string,
    readonly retryAfterMs?: number,
  ) {
    super(message);
  }
}

export const badRequest = (message: string): ApiError => new ApiError(400, 'invalid_request', message);
export const shuttingDown = (): ApiError =>
  new ApiError(503, 'shutting_down', 'The gateway is shutting down. Send the request again.', 1000);

const TOO_LONG = 'The conversation does not fit the model’s context window, even compacted. Send less in one message.';
const SEE_LOG = 'The gateway’s log has the details.';
const ADDRESS = /\b[a-z]+:\/\/[^\s"')]+|\b\d{1,3}(\.\d{1,3}){3}(:\d+)?|\b[a-z][\w.-]*:\d{2,5}\b/gi;

/** Without words of its own, a failure is told in the provider's. */
const FAILURES: Record<ModelFailure, [status: number, code: string, message?: string]> = {
  overflow: [400, 'context_length_exceeded', TOO_LONG],
  invalid_request: [400, 'invalid_request'],
  refused: [400, 'content_filter'],
  rate_limit: [429, 'rate_limit_exceeded', 'The provider is limiting the rate of calls.'],
  billing: [402, 'insufficient_quota', `The provider refused for billing reasons. ${SEE_LOG}`],
  auth: [502, 'provider_auth_failed', `The provider did not accept the gateway’s key. ${SEE_LOG}`],
  overloaded: [503, 'provider_overloaded', `The provider is overloaded or failing. ${SEE_LOG}`],
  unreachable: [502, 'provider_unreachable', `The provider could not be reached, or broke off. ${SEE_LOG}`],
};

/** Other errors' messages are written for the operator, and may name paths and addresses. */
export function toApiError(error: unknown): ApiError {
  if (error instanceof ApiError) return error;
  if (isModelError(error)) {
    const [status, code, message = error.message.replace(ADDRESS, '[redacted]')] = FAILURES[error.kind];
    // A fault of the request keeps the provider's status, such as 413. Any other is the gateway's to report.
    const stated = status === 400 && error.status && error.status >= 400 && error.status < 500 ? error.status : status;
    return new ApiError(stated, stated === 413 ? 'request_too_large' : code, message, error.retryAfterMs);
  }
  if (!isThreadkeepError(error)) return new ApiError(500, 'internal_error', `The call failed. ${SEE_LOG}`);
  if (error.code === 'CONTEXT_OVERFLOW') return new ApiError(400, 'context_length_exceeded', TOO_LONG);
  if (error.code === 'UNSUPPORTED_SETTING') return new ApiError(400, 'unsupported_parameter', error.message);
  if (error.code === 'COPIED_STUB') return new ApiError(422, 'copied_stub', error.message);
  if (error.code === 'CLOSED') return shuttingDown();
  const status = error.retryable || error.code === 'COMPACTION_FAILED' ? 503 : 500;
  return new ApiError(status, error.code.toLowerCase(), `The call failed. ${SEE_LOG}`, error.retryAfterMs);
}

/** The provider's own response, if the error is one that it stated. */
export const refusalIn = (error: unknown): ChatReply | undefined =>
  isModelError(error) ? (error as ChatFailure).rest : undefined;
