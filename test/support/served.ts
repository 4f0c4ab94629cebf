import { findGateway } from '@threadkeep/gateway';
import { onTestFinished } from 'vitest';
import { openSocket, TOKEN } from './gateway.js';
import { boot } from './kernel.js';

/** A kernel that serves its gateway, with a client and a way to post webhooks. */
export async function serveGateway({ config, ...options } = {}) {
  const app = await boot({ config: { gateway: { port: 0, auth: { token: TOKEN } }, ...config }, ...options });
  await app.kernel.serve();
  const { url } = await findGateway(app.stateDir);
  const client = await openSocket(url);
  onTestFinished(() => client.socket.terminate());
  const http = (path, body, token = TOKEN) =>
    fetch(url.replace('ws', 'http') + path, {
      method: body ? 'POST' : 'GET',
      body: body && JSON.stringify(body),
      headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json' },
    });
  return { ...app, client, http };
}
