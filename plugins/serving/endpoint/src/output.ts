import {
  HttpError,
  type HttpResponse,
  isHttpError,
  isModelError,
  isThreadkeepError,
  type ModelFailure,
  type RelayFailure,
  type RelayReply,
} from '@threadkeep/sdk';
import type { ClientApi } from './apis/api.js';

const TOO_LONG = 'The conversation does not fit the model’s context window, even compacted. Send less in one message.';
const SHUTTING_DOWN = 'The gateway is shutting down. Send the request again.';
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
function toHttpError(error: unknown): HttpError {
  if (isHttpError(error)) return error;
  if (isModelError(error)) {
    const [status, code, message = error.message.replace(ADDRESS, '[redacted]')] = FAILURES[error.kind];
    // A fault of the request keeps the provider's status, such as 413. Any other is the gateway's to report.
    const stated = status === 400 && error.status && error.status >= 400 && error.status < 500 ? error.status : status;
    return new HttpError(stated, stated === 413 ? 'request_too_large' : code, message, {
      retryAfterMs: error.retryAfterMs,
    });
  }
  if (!isThreadkeepError(error)) return new HttpError(500, 'internal_error', `The call failed. ${SEE_LOG}`);
  if (error.code === 'CONTEXT_OVERFLOW') return new HttpError(400, 'context_length_exceeded', TOO_LONG);
  if (error.code === 'UNSUPPORTED_SETTING') return new HttpError(400, 'unsupported_parameter', error.message);
  if (['COPIED_STUB', 'TOOL_LOOP', 'STOPPED'].includes(error.code))
    return new HttpError(422, error.code.toLowerCase(), error.message);
  if (error.code === 'CLOSED') return new HttpError(503, 'shutting_down', SHUTTING_DOWN, { retryAfterMs: 1000 });
  const status = error.retryable || error.code === 'COMPACTION_FAILED' ? 503 : 500;
  return new HttpError(status, error.code.toLowerCase(), `The call failed. ${SEE_LOG}`, {
    retryAfterMs: error.retryAfterMs,
  });
}

/** The provider's own response, if the error is one that it stated. */
const refusalIn = (error: unknown): RelayReply | undefined =>
  isModelError(error) ? (error as RelayFailure).rest : undefined;

/** A proxy must not hold a stream back, nor a browser run a provider's page. */
export const OWN_HEADERS: Readonly<Record<string, string>> = {
  'cache-control': 'no-store',
  'x-accel-buffering': 'no',
  'content-security-policy': 'sandbox',
};

/** Sends the next part of a response, after its head if this is the first. */
export function sendPart(response: HttpResponse, { status, headers, body }: RelayReply): void {
  if (response.writableEnded) return;
  if (!response.headersSent) response.writeHead(status, { ...headers, ...OWN_HEADERS });
  response.write(body);
}

export function sendLast(response: HttpResponse, reply: RelayReply): void {
  sendPart(response, reply);
  response.end();
}

/** Ends a response with the provider's own error, or else with ours. A stream that has begun gets it as an event. */
export function sendError(api: ClientApi, response: HttpResponse, error: unknown): void {
  const refusal = refusalIn(error);
  if (refusal) return sendLast(response, refusal);
  const failure = toHttpError(error);
  if (!response.headersSent) throw failure;
  response.end(api.errorEvent(failure));
}
