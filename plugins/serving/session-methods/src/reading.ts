import { findSession, sessionAddress, visibleMessages } from '@threadkeep/conventions';
import { type Host, type Message, type PluginApi, ThreadkeepError, z } from '@threadkeep/sdk';
import { excerpt, textOf } from '@threadkeep/transcript';
import { readConversation, shortened } from './conversation.js';
import { historyPage, pagingSchema } from './history-page.js';

const limit = z.int().positive().max(1000);

/** Hidden and silent messages do not count, so more is read than is asked for. */
async function lastVisible(host: Host, key: string, count: number): Promise<Message[]> {
  return visibleMessages(await readConversation(host.use('storage'), key, 2 * count + 10)).slice(-count);
}

export function registerReading(api: PluginApi): void {
  const fullKey = async (sessionKey: string): Promise<string> => (await api.resolve(sessionKey)).key;

  api.registerMethod({
    name: 'chat.history',
    description: 'The latest messages that a person would see, oldest first. The other parameters page through them.',
    readOnly: true,
    params: z.strictObject({
      sessionKey: z.string(),
      limit: limit.default(200),
      maxChars: z.int().positive().default(100_000),
      ...pagingSchema.shape,
    }),
    async run({ sessionKey: named, limit: count, maxChars, ...paging }, { protocol }) {
      const sessionKey = await fullKey(named);
      if (protocol === 4 || Object.keys(paging).length > 0)
        return historyPage(api, sessionKey, { ...paging, limit: count, maxChars });
      const row = await api.use('storage').get(sessionKey);
      const messages = (await lastVisible(api, sessionKey, count)).map((message) => shortened(message, maxChars));
      return {
        sessionKey,
        sessionId: row?.sessionId,
        messages,
        thinkingLevel: row?.thinkingLevel ?? 'off',
        verboseLevel: row?.verboseLevel,
      };
    },
  });

  api.registerMethod({
    name: 'sessions.get',
    description: 'The same messages, whole.',
    readOnly: true,
    params: z.strictObject({ key: z.string(), limit: limit.default(200) }),
    run: async ({ key, limit: count }) => ({ messages: await lastVisible(api, await fullKey(key), count) }),
  });

  api.registerMethod({
    name: 'sessions.preview',
    description: 'The last few lines of several sessions.',
    readOnly: true,
    params: z.strictObject({
      keys: z.array(z.string()).max(100),
      limit: limit.default(12),
      maxChars: z.int().positive().default(240),
    }),
    async run({ keys, limit: count, maxChars }) {
      const previews = keys.map(async (key) => {
        const full = await fullKey(key);
        const items = (await lastVisible(api, full, count)).map((message) => ({
          role: message.role,
          text: excerpt(textOf(message), maxChars),
        }));
        if (items.length > 0) return { key, status: 'ok', items };
        const row = await api.use('storage').get(full);
        return { key, status: row ? 'empty' : 'missing', items };
      });
      return { ts: api.clock.now(), previews: await Promise.all(previews) };
    },
  });

  api.registerMethod({
    name: 'sessions.entries',
    description:
      'Stored entries, unfiltered: the `context`, or enough of the history to hold `limit` messages. `sessionId` picks an earlier conversation.',
    readOnly: true,
    params: z.strictObject({
      ...sessionAddress,
      sessionId: z.string().optional(),
      context: z.boolean().optional(),
      limit: z.int().positive().optional(),
    }),
    async run({ sessionId: idStart = '', context, limit: count = Infinity, ...named }) {
      const { key } = (await findSession(api, named)).route;
      const storage = api.use('storage');
      const { transcriptId, sessionId } =
        (await storage.transcripts(key)).find((info) => info.sessionId.startsWith(idStart)) ?? {};
      if (!transcriptId)
        throw new ThreadkeepError(
          'NO_CONVERSATION',
          `${key} has no conversation "${idStart}". "threadkeep sessions history" lists them.`,
        );
      const branch = context
        ? (await storage.readContext({ key, transcriptId })).branch
        : await readConversation(storage, key, count, transcriptId);
      return { sessionKey: key, sessionId, branch };
    },
  });
}
