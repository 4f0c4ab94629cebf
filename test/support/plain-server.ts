import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

const chunk = (fields) => `data: ${JSON.stringify({ id: 'c', model: 'm', choices: [], ...fields })}\n\n`;

/** A whole streamed answer in OpenAI's chat format. */
export const chatAnswer = (content = 'OK') => ({
  headers: { 'content-type': 'text/event-stream' },
  body: `${chunk({ choices: [{ index: 0, delta: { content }, finish_reason: 'stop' }] })}data: [DONE]\n\n`,
});

export const refusal = (message, status = 400) => ({ status, body: { error: { message } } });

/** A server that answers each path of `routes`, which may be changed later, by its `{ status, headers, body }` or a function that gives one. */
export async function plainServer(routes, port = 0) {
  const requests = [];
  const server = createServer(async (incoming, response) => {
    const { url: path, headers: sent } = incoming;
    const request = { path, headers: sent, body: JSON.parse((await text(incoming)) || 'null') };
    requests.push(request);
    const route = routes[path] ?? { status: 404 };
    const { status = 200, headers, body = '' } = typeof route === 'function' ? await route(request) : route;
    response.writeHead(status, headers).end(typeof body === 'string' ? body : JSON.stringify(body));
  }).listen(port, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return { routes, requests, url: `http://127.0.0.1:${server.address().port}` };
}
