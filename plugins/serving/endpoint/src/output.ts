import type { ServerResponse } from 'node:http';
import type { ChatReply } from '@threadkeep/sdk';
import { refusalIn, toApiError } from './errors.js';
import { errorBody } from './shape.js';

/** Sends the next part of a response, after its head if this is the first. */
export function sendPart(response: ServerResponse, { status, headers, body }: ChatReply): void {
  if (response.destroyed || response.writableEnded) return;
  if (!response.headersSent) {
    // A proxy must not hold a stream back, nor a browser run a provider's error page.
    const own = { 'cache-control': 'no-store', 'x-accel-buffering': 'no', 'content-security-policy': 'sandbox' };
    response.writeHead(status, { ...headers, ...own });
  }
  response.write(body);
}

export function sendLast(response: ServerResponse, reply: ChatReply): void {
  sendPart(response, reply);
  response.end();
}

export function sendJson(response: ServerResponse, status: number, value: object, headers = {}): void {
  sendLast(response, {
    status,
    headers: { 'content-type': 'application/json', ...headers },
    body: JSON.stringify(value),
  });
}

/** Ends a response with the provider's own error, or else with ours. A stream that has begun gets it as an event. */
export function sendError(response: ServerResponse, error: unknown): void {
  const refusal = refusalIn(error);
  if (refusal) return sendLast(response, refusal);
  const { status, code, message, retryAfterMs } = toApiError(error);
  const body = errorBody(status, message, code);
  if (response.headersSent)
    return sendLast(response, { status, headers: {}, body: `data: ${JSON.stringify(body)}\n\n` });
  sendJson(response, status, body, retryAfterMs ? { 'retry-after': String(Math.ceil(retryAfterMs / 1000)) } : {});
}
