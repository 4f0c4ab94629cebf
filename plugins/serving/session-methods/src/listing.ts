import { chooseAgents, findSession, listSessions, resolveAgent, visibleMessages } from '@threadkeep/conventions';
import { type Host, type KeyedRow, type PluginApi, ThreadkeepError, z } from '@threadkeep/sdk';
import { excerpt, history, isUserRequest, textOf } from '@threadkeep/transcript';
import { invalidRequest, type JsonObject } from '@threadkeep/util';
import { defaultsOf, filterRows, filterSchema, summarizeFor } from './summary.js';

const TITLE_CHARS = 80;
const USAGE_FIELDS = ['input', 'output', 'cacheRead', 'cacheWrite', 'totalTokens', 'totalCost'];

const flag = z.boolean();
const text = z.string();
const extras = z.object({ includeDerivedTitles: flag, includeLastMessage: flag }).partial();

async function previews(host: Host, key: string): Promise<{ derivedTitle?: string; lastMessagePreview?: string }> {
  const branch = await host.use('storage').readTail({ key }, 20);
  const [first, last] = [history(branch).find(isUserRequest), visibleMessages(branch).findLast(textOf)];
  return {
    derivedTitle: first && excerpt(textOf(first), TITLE_CHARS),
    lastMessagePreview: last && excerpt(textOf(last), 2 * TITLE_CHARS),
  };
}

export function registerListing(api: PluginApi, agents: readonly { id: string }[]): void {
  const agentsOf = (agentId?: string): Promise<string[]> =>
    chooseAgents(api, { agentId, allAgents: agentId === undefined });

  async function describe(keyed: KeyedRow, wanted: z.output<typeof extras>, protocol?: number): Promise<object> {
    const summary = await summarizeFor(api, keyed, protocol);
    const wantsPreviews = wanted.includeDerivedTitles || wanted.includeLastMessage;
    return wantsPreviews ? { ...summary, ...(await previews(api, keyed.key)) } : summary;
  }

  api.registerMethod({
    name: 'sessions.list',
    description: 'Lists sessions, newest first: those of `agentId`, or of every agent.',
    readOnly: true,
    params: filterSchema
      .extend({
        limit: z.int().positive(),
        offset: z.int().nonnegative(),
        sortBy: z.enum(['updatedAt', 'lastInteractionAt', 'activity']),
        activeMinutes: z.number().positive(),
        agentId: text,
        keyPrefix: text,
        includeGlobal: flag,
        includeUnknown: flag,
        ...extras.shape,
      })
      .partial(),
    async run(params, { protocol }) {
      const { limit = 100, offset = 0, sortBy = 'updatedAt', activeMinutes, agentId, keyPrefix } = params;
      const isFiltered = filterSchema.keyof().options.some((name) => params[name]);
      const needsAll = isFiltered || sortBy !== 'updatedAt';
      const agentIds = await agentsOf(agentId);
      const end = needsAll ? undefined : offset + limit;
      const found = await listSessions(api, agentIds, { limit: end, activeMinutes, keyPrefix });
      const matching = await filterRows(api, found.rows, params, agents);
      if (sortBy !== 'updatedAt')
        matching.sort((a, b) => (b.row.lastInteractionAt ?? 0) - (a.row.lastInteractionAt ?? 0));
      const sessions = [];
      for (const each of matching.slice(offset, offset + limit)) sessions.push(await describe(each, params, protocol));
      const storage = api.use('storage');
      const defaultAgent = await resolveAgent(api, agentId);
      const totalCount = needsAll ? matching.length : found.total;
      const hasMore = totalCount > offset + sessions.length;
      return {
        ts: api.clock.now(),
        path: storage.describe(defaultAgent),
        stores: agentIds.map((id) => ({ agentId: id, path: storage.describe(id) })),
        count: sessions.length,
        totalCount,
        limitApplied: limit,
        hasMore,
        ...(protocol === 4 && {
          offset: params.offset,
          nextOffset: hasMore ? offset + sessions.length : null,
          owners: [],
        }),
        defaults: await defaultsOf(api, defaultAgent),
        sessions,
      };
    },
  });

  api.registerMethod({
    name: 'sessions.describe',
    description: 'One session as a list shows it, or null.',
    readOnly: true,
    params: z.strictObject({ key: text, ...extras.shape }),
    async run(params, { protocol }) {
      const { key } = await api.resolve(params.key);
      const row = await api.use('storage').get(key);
      return { session: row ? await describe({ key, row }, params, protocol) : null };
    },
  });

  api.registerMethod({
    name: 'sessions.resolve',
    description: 'Finds the full key for a `key`, `sessionId` or `label`.',
    readOnly: true,
    params: z.strictObject({ key: text, sessionId: text, label: text, agentId: text }).partial(),
    async run({ key, sessionId, label, agentId }, { protocol }) {
      if (protocol === 4 && [key, sessionId, label].filter((each) => each !== undefined).length > 1)
        throw invalidRequest('Give only one of key, sessionId and label.');
      if (key !== undefined) return { ok: true, key: (await findSession(api, { key, agentId })).route.key };
      const { rows } = await listSessions(api, await agentsOf(agentId));
      const matches = rows.filter(({ row }) =>
        sessionId ? row.sessionId === sessionId : label !== undefined && row.label === label,
      );
      if (matches.length !== 1)
        throw new ThreadkeepError(
          'NO_SESSION',
          `${matches.length} sessions match. Give a key, a sessionId or a unique label.`,
        );
      return { ok: true, key: matches[0]?.key };
    },
  });

  api.registerMethod({
    name: 'sessions.usage',
    description: 'Sums the reported usage in the current transcript of `key`, or of the latest `limit` sessions.',
    readOnly: true,
    params: z
      .strictObject({ key: text, startDate: z.iso.date(), endDate: z.iso.date(), limit: z.int().positive().max(1000) })
      .partial(),
    async run({ key, startDate = '0000', endDate = '9999', limit = 50 }) {
      const keys = key
        ? [(await findSession(api, { key })).route.key]
        : (await listSessions(api, await agentsOf(), { limit })).rows.map((each) => each.key);
      const zero = (): Record<string, number> => Object.fromEntries(USAGE_FIELDS.map((field) => [field, 0]));
      const [totals, messages] = [zero(), new Map<string, number>()];
      const sessions = keys.map((each) => ({ key: each, usage: zero() }));
      for (const { key: each, usage } of sessions) {
        for await (const entry of api.use('storage').scan({ key: each })) {
          const day = String(entry.timestamp).slice(0, 10);
          if (entry.type !== 'message' || day < startDate || day > endDate) continue;
          messages.set(entry.message.role, (messages.get(entry.message.role) ?? 0) + 1);
          if (entry.message.role !== 'assistant') continue;
          const reported: JsonObject = { ...entry.message.usage, totalCost: entry.message.usage?.cost?.total };
          for (const sum of [usage, totals])
            for (const [name, value] of Object.entries(sum)) sum[name] = value + (Number(reported[name]) || 0);
        }
      }
      return { updatedAt: api.clock.now(), sessions, totals, aggregates: { messages: Object.fromEntries(messages) } };
    },
  });
}
