import { randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { WebSocket } from 'ws';

export const TOKEN = 'the-gateway-token';

/** A client of OpenClaw's protocol. With `token: null` it does not send `connect`; `greeting` is laid over that request. */
export async function openSocket(url, { token = TOKEN, greeting, ...options } = {}) {
  const socket = new WebSocket(url, options);
  const frames = [];
  const arrivals = new EventEmitter().setMaxListeners(0);
  const closed = new Promise((resolve) =>
    socket.on('close', (code, reason) => resolve({ code, reason: String(reason) })),
  );
  socket.on('message', (data) => {
    const frame = JSON.parse(data);
    frames.push(frame);
    const { runId, state } = frame.payload ?? {};
    if (frame.type === 'res') arrivals.emit(`res ${frame.id}`, frame);
    else if (frame.event === 'chat' && state !== 'delta' && state !== 'status')
      arrivals.emit(`end ${runId}`, frame.payload);
  });
  await once(socket, 'open');
  socket.on('error', () => {});

  async function request(method, params) {
    const id = randomUUID();
    socket.send(JSON.stringify({ type: 'req', id, method, params }));
    return (await once(arrivals, `res ${id}`))[0];
  }
  async function call(method, params) {
    const { ok, payload, error } = await request(method, params);
    if (!ok) throw Object.assign(new Error(error.message), error);
    return payload;
  }
  /** Sends a message. `ended` resolves with the run's last `chat` event. */
  function begin(sessionKey, message, idempotencyKey = randomUUID(), params = {}) {
    const ended = once(arrivals, `end ${idempotencyKey}`).then(([payload]) => payload);
    return { accepted: call('chat.send', { sessionKey, message, idempotencyKey, ...params }), ended };
  }
  const chat = (...args) => Promise.all(Object.values(begin(...args))).then(([, last]) => last);

  const connect = (auth) =>
    request('connect', { minProtocol: 3, maxProtocol: 3, client: { id: 'test' }, auth, ...greeting });
  const hello = token === null ? undefined : await connect({ token });
  return { socket, frames, closed, hello, connect, request, call, begin, chat };
}

/** Resolves with the address of a `threadkeep gateway` process, once it listens. `child.log` collects what it says. */
export function listening(child) {
  child.log = '';
  return new Promise((resolve, reject) => {
    child.on('exit', () => reject(new Error(child.log)));
    child.stderr.on('data', (data) => {
      child.log += data;
      const url = /ws:\/\/[\d.]+:\d+/.exec(child.log)?.[0];
      if (url) resolve(url);
    });
  });
}
