import type { HttpResponse, RelayReply } from '@threadkeep/sdk';
import { errorBody, refusalIn, toHttpError } from './errors.js';

/** Sends the next part of a response, after its head if this is the first. */
export function sendPart(response: HttpResponse, { status, headers, body }: RelayReply): void {
  if (response.writableEnded) return;
  if (!response.headersSent) {
    // A proxy must not hold a stream back, nor a browser run a provider's error page.
    const own = { 'cache-control': 'no-store', 'x-accel-buffering': 'no', 'content-security-policy': 'sandbox' };
    response.writeHead(status, { ...headers, ...own });
  }
  response.write(body);
}

export function sendLast(response: HttpResponse, reply: RelayReply): void {
  sendPart(response, reply);
  response.end();
}

/** Ends a response with the provider's own error, or else with ours. A stream that has begun gets it as an event. */
export function sendError(response: HttpResponse, error: unknown): void {
  const refusal = refusalIn(error);
  if (refusal) return sendLast(response, refusal);
  const failure = toHttpError(error);
  if (!response.headersSent) throw failure;
  response.end(`data: ${JSON.stringify(errorBody(failure))}\n\n`);
}
