import { randomUUID } from 'node:crypto';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';
import { listenOnLoopback, Refusal, sendJson } from '../loopback.js';
import { Gateway } from './gateway.js';
import { type Call, Posts, rateLimit, refuse, type Routes, routesFor } from './routes.js';
import type { DiscordDouble, DiscordOptions } from './types.js';
import { World } from './world.js';

const API = '/api/v10';
const WRITES_PER_WINDOW = 5;
const MESSAGE_CONTENT_FLAG = 1 << 19;

/** Counts a channel's posts, edits and deletions, each in a bucket of its own. */
function rateLimiter(windowMs: number): (bucket: string, channelId: string, response: ServerResponse) => void {
  const windows = new Map<string, { endsAt: number; used: number }>();
  return (bucket, channelId, response) => {
    const now = performance.now();
    const last = windows.get(bucket + channelId);
    const window = last && last.endsAt > now ? last : { endsAt: now + windowMs, used: 0 };
    windows.set(bucket + channelId, window);
    response.setHeader('x-ratelimit-bucket', bucket);
    response.setHeader('x-ratelimit-limit', WRITES_PER_WINDOW);
    response.setHeader('x-ratelimit-remaining', Math.max(0, WRITES_PER_WINDOW - ++window.used));
    response.setHeader('x-ratelimit-reset-after', ((window.endsAt - now) / 1000).toFixed(3));
    if (window.used > WRITES_PER_WINDOW) throw rateLimit(window.endsAt - now);
  };
}

function sendRefusal(response: ServerResponse, { status, message, details: { code, retryAfter } }: Refusal): void {
  if (retryAfter === undefined) return sendJson(response, status, { code, message });
  response.setHeader('retry-after', Math.ceil(retryAfter));
  sendJson(response, status, { message, retry_after: retryAfter, global: false });
}

/**
 * Starts a double of Discord on loopback, written from its documentation. It checks the token, intents, permissions,
 * lengths and rate limits, and records whom each message would have notified.
 * @example
 * const discord = await startDiscord();
 * const ada = discord.addUser('Ada');
 * const config = { channels: { discord: { token: discord.token, apiRoot: discord.apiRoot, allowFrom: [ada] } } };
 * // Once the kernel serves:
 * await discord.connected();
 * discord.write({ channelId: discord.directChat(ada), authorId: ada, content: 'Hello' });
 */
export async function startDiscord(options: DiscordOptions = {}): Promise<DiscordDouble> {
  const { messageContent = true, rateWindowMs = 5000, sessionStarts = 1000 } = options;
  const { WebSocketServer } = await import('ws');
  const world = new World();
  const account = { token: `test.${randomUUID()}`, messageContent, sessionStarts, calls: [] as string[] };
  const gateway = new Gateway(world, account);
  world.dispatch = (type, data) => gateway.dispatch(type, data);
  const posts = new Posts(world);
  const countWrite = rateLimiter(rateWindowMs);
  const rejections: string[] = [];
  const failures: { call: RegExp; how: Parameters<DiscordDouble['failNext']>[1] }[] = [];
  const routes: Routes = {
    ...routesFor(world, posts),
    'GET /applications/@me': () => ({ id: world.botId, flags: messageContent ? MESSAGE_CONTENT_FLAG : 0 }),
    'GET /gateway/bot': () => ({
      url: gateway.url(),
      shards: 1,
      session_start_limit: {
        total: 1000,
        remaining: account.sessionStarts,
        reset_after: 3_600_000,
        max_concurrency: 1,
      },
    }),
  };

  async function answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { method = '', url = '', headers } = request;
    const { pathname, searchParams: query } = new URL(url, world.origin);
    const name = `${method} ${pathname.replace(API, '')}`;
    const body = JSON.parse((await text(request)) || '{}') as Call['body'];
    account.calls.push(name);
    response.setHeader('date', new Date(world.now()).toUTCString());
    const planned = failures.findIndex(({ call }) => call.test(name));
    const failure = planned < 0 ? undefined : failures.splice(planned, 1)[0]?.how;
    if (failure === 'hang') return;
    if (failure === 'outage') refuse(503, 0, 'Service Unavailable');
    if (failure === 'rateLimit') throw rateLimit(1000);
    if (!pathname.startsWith(API)) return void response.end(world.files.get(url) ?? refuse(404, 0, '404: Not Found'));

    if (!headers['user-agent']?.startsWith('DiscordBot (')) refuse(403, 40333, 'internal network error');
    if (headers.authorization !== `Bot ${account.token}`) refuse(401, 0, '401: Unauthorized');
    const route = routes[name.replace(/\d+/g, ':id')] ?? refuse(404, 0, '404: Not Found');
    const ids = name.match(/\d+/g) ?? [];
    if (method !== 'GET' && name.includes('/messages')) countWrite(method, ids[0] ?? '', response);
    const result = route({ ids, query, body });
    if (failure === 'lostAnswer') response.destroy();
    else if (result === undefined) response.writeHead(204).end();
    else sendJson(response, 200, result);
  }

  const server = createServer((request, response) => {
    answer(request, response).catch((error: unknown) => {
      const refusal = error instanceof Refusal ? error : new Refusal(String(error), 400, { code: 50109 });
      if (refusal.status === 400) rejections.push(refusal.message);
      sendRefusal(response, refusal);
    });
  });
  const sockets = new WebSocketServer({ server });
  sockets.on('connection', (socket, { url = '' }) => gateway.accept(socket, new URL(url, world.origin)));
  const { origin, close } = await listenOnLoopback(server);
  world.origin = origin;

  return {
    apiRoot: `${world.origin}/api`,
    token: account.token,
    botId: world.botId,
    posts: posts.all,
    calls: account.calls,
    rejections,
    addUser: (name, given) => world.addUser(name, given),
    addGuild: () => world.addGuild(),
    invite: (guildId) => world.invite(guildId),
    addRole: (guildId, name, memberIds) => world.addRole(guildId, name, memberIds),
    addChannel: (guildId, given) => world.addChannel(guildId, given),
    addThread: (channelId, starterId) => world.addThread(channelId, starterId),
    archive: (threadId) => void (world.channel(threadId).thread_metadata = { archived: true }),
    directChat: (userId) => world.directChat(userId),
    write: (writing) => world.write(writing),
    editMessage(id, content) {
      Object.assign(world.message(id), { content, edited_timestamp: new Date(world.now()).toISOString() });
      world.announce('MESSAGE_UPDATE', id);
    },
    deleteMessage: (id) => world.deleteMessage(id),
    redeliver: (id) => world.announce('MESSAGE_CREATE', id),
    connected: () => gateway.connected(),
    disconnect: (code) => gateway.disconnect(code),
    skipAhead(ms) {
      world.aheadMs += ms;
      gateway.expire();
    },
    failNext: (call, how) => void failures.push({ call, how }),
    async close() {
      for (const socket of sockets.clients) socket.terminate();
      await close();
    },
  };
}
