import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { createInterface } from 'node:readline';
import { defineChannel, sendError } from 'threadkeep/channel';

/** @param {Pick<import('threadkeep/sdk').Origin, 'senderId' | 'group' | 'threadId'>} place */
const nameOf = ({ senderId, group, threadId }) => `${group?.id ?? senderId}/${threadId ?? ''}`;

/** Talks in lines over a Unix socket in the state directory. A line is text, or an event as JSON. */
export default defineChannel({
  id: 'NAME',
  limits: { textLength: 2000 },
  // Only you can open the socket. On a real platform, leave this out, and list people in `allowFrom`.
  whenUnconfigured: { dmPolicy: 'open', groupPolicy: 'open' },
  connect({ api }) {
    /** @type {Map<string, import('node:net').Socket>} */
    const sockets = new Map();
    // Connections stay until the turns under way have been answered.
    api.onDispose(() => sockets.forEach((socket) => socket.end()));
    return {
      async listen({ receive, signal }) {
        const server = createServer(async (socket) => {
          const senderId = randomUUID();
          socket.on('error', () => socket.destroy());
          socket.unref();
          try {
            for await (const line of createInterface(socket)) {
              const event = {
                id: randomUUID(),
                senderId,
                ...(line.startsWith('{') ? JSON.parse(line) : { text: line }),
              };
              sockets.set(nameOf(event), socket);
              await receive(event);
            }
          } catch (error) {
            socket.end(`${error}\n`);
          }
        });
        const path = `${api.stateDir}/NAME.sock`;
        rmSync(path, { force: true });
        await once(server.listen({ path, signal }), 'listening', { signal });
      },
      send(to, { text }) {
        const socket = sockets.get(nameOf(to));
        if (!socket?.writable) throw sendError('Nobody is connected there.', 410);
        socket.write(`${text}\n`);
      },
    };
  },
});
