import { EventEmitter, once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import { json } from 'node:stream/consumers';
import { listenOnLoopback, type Refusal, sendJson } from '../loopback.js';
import { BOT, Chats, type Incoming, type Params, refuse, type SentMessage } from './bot-chats.js';

/** A running double of Telegram's Bot API, for one bot, `@test_bot`. */
export interface BotApi {
  apiRoot: string;
  token: string;
  /** Every call but `getMe`, `getFile` and `getUpdates` that was accepted. */
  calls: { method: string; params: Params }[];
  /** The bot's messages, as they now read. */
  sent: SentMessage[];
  /** The descriptions of the calls that were refused. */
  rejections: string[];
  /** Queues an update, with the fields that Telegram sends for that kind of place. */
  receive(incoming: Incoming): void;
  /** Whom the bot's messages have notified. */
  notified: string[];
  /** Keeps a file for the bot to download, and returns the fields that name it in a message. */
  upload(bytes: Buffer): { file_id: string; file_unique_id: string; file_size: number };
  /** Queues the last update again, as when its confirmation was lost. */
  redeliver(): void;
  /** Cuts every open connection. */
  disconnect(): void;
  /** How many updates the bot has not confirmed. */
  unconfirmed(): number;
  /** Makes the next call of a method fail. */
  failNext(method: string, refusal: { code: number; description: string; parameters?: object }): void;
  close(): Promise<void>;
}

/** Starts the double on loopback. With `rateLimits`, it refuses a fourth message in a second to a chat, and a 21st in a minute to a group. */
export async function startBotApi({ rateLimits = true } = {}): Promise<BotApi> {
  const token = `${BOT.id}:test-bot-token`;
  const chats = new Chats(rateLimits);
  const calls: BotApi['calls'] = [];
  const rejections: string[] = [];
  const failures = new Map<string, Parameters<BotApi['failNext']>[1][]>();
  const changes = new EventEmitter();
  let updates: { update_id: number; message: object }[] = [];
  let lastUpdateId = 7000;
  let lastUpdate: typeof updates = [];
  let repeats: typeof updates = [];
  let polls = 0;
  const files: Buffer[] = [];

  async function getUpdates({ offset = 0, limit = 100, timeout = 0 }: Params): Promise<unknown> {
    const poll = ++polls;
    changes.emit('change');
    updates = updates.filter(({ update_id: id }) => id >= offset);
    if (updates.length + repeats.length === 0)
      await once(changes, 'change', { signal: AbortSignal.timeout(timeout * 1000) }).catch(() => {});
    if (poll !== polls)
      refuse('Conflict: terminated by other getUpdates request; make sure that only one bot instance is running', 409);
    return [...repeats.splice(0), ...updates].slice(0, limit);
  }

  async function answer(request: IncomingMessage): Promise<unknown> {
    const [, given, method = ''] = /^\/bot([^/]*)\/(\w+)$/.exec(request.url ?? '') ?? [];
    if (given !== token) refuse('Unauthorized', 401);
    const params = (await json(request).catch(() => ({}))) as Params;
    const failure = failures.get(method)?.shift();
    if (failure) refuse(failure.description, failure.code, failure.parameters);
    if (method === 'getMe') return BOT;
    if (method === 'getFile') {
      if (!files[Number(params.file_id)]) refuse('invalid file_id');
      return { file_id: params.file_id, file_path: `documents/file_${params.file_id}` };
    }
    if (method === 'getUpdates') return getUpdates(params);
    try {
      const result = chats.call(method, params);
      calls.push({ method, params });
      return result;
    } catch (error) {
      rejections.push((error as Error).message);
      throw error;
    }
  }

  const server = createServer((request, response) => {
    if (request.url?.startsWith('/file/')) {
      const file = files.find((_, id) => request.url === `/file/bot${token}/documents/file_${id}`);
      return void response.writeHead(file ? 200 : 404).end(file);
    }
    answer(request).then(
      (result) => sendJson(response, 200, { ok: true, result }),
      ({ status = 500, message, details }: Partial<Refusal>) =>
        sendJson(response, status, { ok: false, error_code: status, description: message, ...details }),
    );
  });
  const { origin, close } = await listenOnLoopback(server);

  return {
    apiRoot: origin,
    token,
    calls,
    sent: chats.sent,
    rejections,
    receive(incoming) {
      for (const message of chats.messagesFor(incoming)) updates.push({ update_id: ++lastUpdateId, message });
      lastUpdate = updates.slice(-1);
      changes.emit('change');
    },
    notified: chats.notified,
    upload(bytes) {
      const id = String(files.push(bytes) - 1);
      return { file_id: id, file_unique_id: id, file_size: bytes.length };
    },
    redeliver() {
      repeats = [...lastUpdate];
      changes.emit('change');
    },
    disconnect: () => server.closeAllConnections(),
    unconfirmed: () => updates.length,
    failNext: (method, refusal) => void failures.set(method, [...(failures.get(method) ?? []), refusal]),
    async close() {
      changes.emit('change');
      await close();
    },
  };
}
