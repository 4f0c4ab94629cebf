import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { createInterface } from 'node:readline';
import { definePlugin } from 'threadkeep/sdk';

/** Talks in lines over a Unix socket in the state directory. Each connection is a new sender. */
export default definePlugin({
  name: 'NAME',
  requires: ['inbox'],
  setup(api) {
    /** @type {Map<string | undefined, import('node:net').Socket>} */
    const sockets = new Map();
    api.registerChannel({
      id: 'NAME',
      deliver({ kind, text, to }) {
        if (kind !== 'draft') sockets.get(to?.senderId)?.write(`${text}\n`);
      },
    });

    /** @param {import('node:net').Socket} socket */
    async function listenTo(socket) {
      const from = { channel: 'NAME', senderId: randomUUID() };
      sockets.set(from.senderId, socket);
      socket.on('close', () => sockets.delete(from.senderId));
      for await (const text of createInterface(socket)) {
        if (text.trim()) await api.use('inbox').accept({ id: `NAME:${randomUUID()}`, text, from });
      }
    }

    api.onServe(async () => {
      const path = `${api.stateDir}/NAME.sock`;
      rmSync(path, { force: true });
      const server = createServer((socket) => listenTo(socket).catch((error) => socket.end(`${error.message}\n`)));
      await once(server.listen(path), 'listening');
      return () => void server.close();
    });
    // Connections stay until the turns under way have been answered.
    api.onDispose(() => sockets.forEach((socket) => socket.end()));
  },
});
