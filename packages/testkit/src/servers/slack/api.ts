import { randomUUID } from 'node:crypto';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';
import { listenOnLoopback, Refusal } from '../loopback.js';
import { Sockets, write } from './events.js';
import { type Params, RateLimits, refuse } from './refusals.js';
import { BOT, type SlackIncoming, type SlackPost, Workspace } from './workspace.js';

const SCOPES = [
  ...['channels', 'groups', 'im', 'mpim'].flatMap((kind) => [`${kind}:history`, `${kind}:read`]),
  'chat:write',
  'files:read',
  'reactions:write',
  'users:read',
];

/** A running double of Slack's Web API, Socket Mode and file host, for one app in one workspace. */
export interface SlackApi {
  apiRoot: string;
  botToken: string;
  appToken: string;
  /** The bot's user id. */
  botId: string;
  /** The bot's messages, as they now read. */
  posts: SlackPost[];
  /** Each reaction that the bot has added. */
  reactions: { channel: string; ts: string; name: string; isRemoved: boolean }[];
  /** Each call that was refused, as `method: error`. */
  rejections: string[];
  /** Adds a person. Returns their id, and that of their direct conversation with the bot. */
  addUser(name: string): { id: string; direct: string };
  /** Adds a public `channel`, a private `group` or a group DM, and returns its id. By default the bot is a member. */
  addChannel(name: string, options?: { type?: 'channel' | 'group' | 'mpim'; isMember?: boolean }): string;
  /** Has someone write a message, and returns its `ts`. A mention comes as `app_mention` and as `message`. */
  receive(incoming: SlackIncoming): string;
  /** Sends any event, as it is given. */
  emit(event: object): void;
  /** Sends the events of the last `receive` again. */
  redeliver(): void;
  /** How many events the app has not acknowledged. Each is sent again after 3 seconds and on a new connection, three times at most. */
  unacknowledged(): number;
  /** Sends no unacknowledged event again, as after an outage of some minutes. The messages stay in the history. */
  giveUp(): void;
  /** How many sockets are open. */
  connections(): number;
  /** Cuts the sockets, or asks the app to connect again as Slack does every few hours. */
  disconnect(how?: 'cut' | 'refresh'): void;
  /** Makes the next call of a method fail. `status` is 200 by default, and `retryAfter` is in seconds. */
  failNext(method: string, refusal: { error: string; status?: number; retryAfter?: number }): void;
  close(): Promise<void>;
}

/**
 * Starts the double on loopback. `scopes` are the bot's; by default, all that the Slack channel uses.
 * @example
 * const slack = await startSlackApi();
 * const { apiRoot, botToken, appToken } = slack;
 * const ada = slack.addUser('Ada');
 * const config = { channels: { slack: { apiRoot, botToken, appToken, allowFrom: [ada.id] } } };
 * slack.receive({ user: ada.id, text: 'Hello' });
 */
export async function startSlackApi({
  rateLimits = true,
  scopes = SCOPES,
}: {
  rateLimits?: boolean;
  scopes?: readonly string[];
} = {}): Promise<SlackApi> {
  const { WebSocketServer } = await import('ws');
  const [botToken, appToken] = [`xoxb-${randomUUID()}`, `xapp-${randomUUID()}`];
  const sockets = new Sockets();
  const workspace = new Workspace(scopes, (event) => sockets.emit(event));
  const limits = rateLimits ? new RateLimits() : undefined;
  const failures = new Map<string, Refusal[]>();
  const rejections: string[] = [];
  const files = new Map<string, Buffer>();
  const tickets = new Set<string>();
  let lastEvents: object[] = [];
  let ids = 1000;

  function answer(method: string, token: string | undefined, params: Params): object {
    const failure = failures.get(method)?.shift();
    if (failure) throw failure;
    if (!token) refuse('not_authed');
    if (token !== botToken && token !== appToken) refuse('invalid_auth');
    if ((token === appToken) !== (method === 'apps.connections.open')) refuse('not_allowed_token_type');
    limits?.count(method, params);
    if (token === botToken) return workspace.call(method, params);
    const ticket = `/link/?ticket=${randomUUID()}`;
    tickets.add(ticket);
    return { url: apiRoot.replace('http', 'ws') + ticket };
  }

  async function serve(request: IncomingMessage, response: ServerResponse): Promise<unknown> {
    const { url = '', headers } = request;
    const token = headers.authorization?.replace('Bearer ', '');
    if (!url.startsWith('/api/')) {
      const mayRead = token === botToken && scopes.includes('files:read');
      // Slack answers a download without permission with its sign-in page, not with an error.
      if (!mayRead) return response.writeHead(200, { 'content-type': 'text/html' }).end('<title>Sign in</title>');
      return response.writeHead(files.has(url) ? 200 : 404).end(files.get(url));
    }
    const method = url.slice('/api/'.length);
    const params = Object.fromEntries(new URLSearchParams(await text(request)));
    response.setHeader('content-type', 'application/json').setHeader('x-oauth-scopes', scopes.join(','));
    try {
      return response.end(JSON.stringify({ ok: true, ...answer(method, token, params) }));
    } catch (error) {
      const { message, status = 500, details } = error as Partial<Refusal>;
      rejections.push(`${method}: ${message}`);
      if (details?.retryAfter) response.setHeader('retry-after', details.retryAfter);
      return response.writeHead(status).end(JSON.stringify({ ok: false, error: message }));
    }
  }

  function host(bytes: Buffer): string {
    const path = `/files-pri/${BOT.team_id}-F${++ids}`;
    files.set(path, bytes);
    return apiRoot + path;
  }

  const server = createServer((request, response) => void serve(request, response).catch(() => response.destroy()));
  const upgrades = new WebSocketServer({
    server,
    // An address is good for one connection.
    verifyClient: ({ req }: { req: IncomingMessage }) => tickets.delete(req.url ?? ''),
  });
  upgrades.on('connection', (socket) => sockets.accept(socket));
  const { origin: apiRoot, close } = await listenOnLoopback(server);

  return {
    apiRoot,
    botToken,
    appToken,
    botId: BOT.user_id,
    posts: workspace.posts,
    reactions: workspace.reactions,
    rejections,
    addUser(name) {
      const id = `U${++ids}`;
      workspace.people.set(id, name);
      return { id, direct: workspace.directWith(id).id };
    },
    addChannel: (name, { type = 'channel', isMember } = {}) => workspace.open(`C${++ids}`, type, name, isMember).id,
    receive(incoming) {
      const { ts, events } = write(workspace, incoming, host);
      lastEvents = events;
      for (const event of events) sockets.emit(event);
      return ts;
    },
    emit: (event) => sockets.emit(event),
    redeliver: () => lastEvents.forEach((event) => sockets.emit(event)),
    unacknowledged: () => sockets.pending.size,
    giveUp: () => sockets.giveUp(),
    connections: () => sockets.open.size,
    disconnect: (how = 'cut') => sockets.disconnect(how),
    failNext(method, { error, status, retryAfter }) {
      failures.set(method, [...(failures.get(method) ?? []), new Refusal(error, status ?? 200, { retryAfter })]);
    },
    async close() {
      for (const socket of upgrades.clients) socket.terminate();
      await close();
    },
  };
}
