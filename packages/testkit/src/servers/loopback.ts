import { once } from 'node:events';
import type { Server } from 'node:http';
import type { AddressInfo } from 'node:net';

/** Has a double listen on a free port of loopback. Returns its address, and a stop that cuts every request. */
export async function listenOnLoopback(server: Server): Promise<{ origin: string; close(this: void): Promise<void> }> {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  const close = (): Promise<void> => new Promise((closed) => server.close(() => closed()).closeAllConnections());
  return { origin: `http://127.0.0.1:${port}`, close };
}
