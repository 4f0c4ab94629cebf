// What the doubles of all services share.
import { once } from 'node:events';
import type { Server, ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';

/** A call that the real service does not carry out. */
export class Refusal extends Error {
  constructor(
    message: string,
    readonly status: number = 400,
    /** What else the service says of it. `retryAfter` is in seconds. */
    readonly details: { code?: number; retryAfter?: number; parameters?: object } = {},
  ) {
    super(message);
  }
}

export function sendJson(response: ServerResponse, status: number, body: unknown): void {
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
}

/** Has a double listen on a free port of loopback. Returns its address, and a stop that cuts every request. */
export async function listenOnLoopback(server: Server): Promise<{ origin: string; close(this: void): Promise<void> }> {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  const close = (): Promise<void> => new Promise((closed) => server.close(() => closed()).closeAllConnections());
  return { origin: `http://127.0.0.1:${port}`, close };
}
