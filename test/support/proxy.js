import { once } from 'node:events';
import { connect, createServer } from 'node:net';

/** A loopback proxy in front of a test's own database. `isUp` is asked before anything passes, in either direction. */
export async function startProxy(databaseUrl, isUp) {
  const url = new URL(databaseUrl);
  const port = Number(url.port);
  const sockets = new Set();
  const server = createServer({ noDelay: true }, (near) => {
    const far = connect({ port, host: '127.0.0.1', noDelay: true });
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(from);
      from.on('error', () => {});
      from.on('close', () => (sockets.delete(from), to.destroy()));
      from.on('data', (data) => (isUp() ? to.write(data) : from.destroy()));
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  url.port = server.address().port;
  return {
    url: url.href,
    close() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
