import { chooseAgents, describeWorkingSet, workingSetOf, findSession, listSessions } from '@threadkeep/conventions';
import { definePlugin, type Host, type Plugin, type SessionEvent, type WorkingSetFigures, z } from '@threadkeep/sdk';
import { BUNDLED, typeOfEvent } from '@threadkeep/util';
import { Accounts, deleteOrphanedLogs } from './accounts.js';
import { type Counts, describeUsage, type Point, pointOf, sum, sumBy } from './counts.js';

export * from './counts.js';

/** What one session's model calls used, across its resets. */
export interface SessionUsage {
  key: string;
  total: Counts;
  byPurpose: Record<string, Counts>;
  byModel: Record<string, Counts>;
  /** Oldest first. Only for a session that was asked for by its key. */
  series?: Point[];
  /** Likewise, and of the present conversation. */
  workingSet?: WorkingSetFigures;
}

/** What `sessions.costs` returns. */
export interface UsageReport {
  sessions: SessionUsage[];
  /** Of the sessions above. */
  total: Counts;
  /** How many sessions match, on all pages. */
  totalCount: number;
}

/** The arguments with which OpenClaw puts usage under each reply. */
const FOOTER_MODES = ['on', 'off', 'tokens', 'full'];

const params = z.strictObject({
  key: z.string().trim().min(1).optional(),
  agentId: z.string().optional(),
  allAgents: z.boolean().default(false),
  activeMinutes: z.number().positive().optional(),
  limit: z.int().positive().default(100),
  offset: z.int().nonnegative().default(0),
});

function summarize(key: string, points: readonly Point[]): SessionUsage {
  return { key, total: sum(points), byPurpose: sumBy(points, 'purpose'), byModel: sumBy(points, 'model') };
}

/** A caller's own loop reports tokens, and no cost. Its calls are priced here, so that this holds under every loop. */
async function pricedPoint(host: Host, call: Extract<SessionEvent, { type: 'modelCalled' }>): Promise<Point> {
  const now = host.clock.now();
  const point = pointOf(now, call);
  if (point.cost !== null || point.unreportedCalls > 0) return point;
  const { input, cacheRead, cacheWrite, output } = point;
  const tokens = { ...call.usage, input, cacheRead, cacheWrite, output };
  const priced = await host
    .find('models')
    ?.price?.(call.model, tokens)
    .catch(() => undefined);
  return priced ? pointOf(now, { ...call, usage: priced }) : point;
}

/** Accounts every model call to its session. */
export const usage: Plugin = definePlugin({
  name: 'usage',
  ...BUNDLED,
  requires: ['storage'],
  uses: ['records', 'upkeep', 'models'],
  setup(api) {
    const accounts = new Accounts(api);
    api.onDispose(() => accounts.close());
    api.onServe(() => api.background('Deleting the usage of deleted sessions', () => deleteOrphanedLogs(api)));
    api.on('event', async (event) => {
      // A storage of someone else's need not keep records.
      if (!api.find('records')) return;
      if (event.type === 'modelCalled') await accounts.add(event.sessionKey, pricedPoint(api, event));
      else if (event.type === 'removed') await accounts.delete(event.sessionKey);
      else if (typeOfEvent(event) === 'removed') await accounts.forget(event.sessionKey);
    });
    api.on('endCall', ({ sessionKey }) => accounts.flush(sessionKey), { order: 'post' });
    api.on('idle', () => accounts.flushAll());
    api.on('eraseSession', async ({ route }) => {
      if (api.find('records')) await accounts.delete(route.key);
    });
    api.on('exportSession', async ({ route, add }) => {
      if (api.find('records')) add('usage', await accounts.read(route.key));
    });

    async function one(named: { key: string; agentId?: string }): Promise<UsageReport> {
      const { key } = (await findSession(api, named)).route;
      const series = await accounts.read(key);
      const workingSet = workingSetOf(await api.use('storage').get(key));
      return { sessions: [{ ...summarize(key, series), series, workingSet }], total: sum(series), totalCount: 1 };
    }

    async function page({ activeMinutes, limit, offset, ...choice }: z.output<typeof params>): Promise<UsageReport> {
      const agents = await chooseAgents(api, choice);
      const { rows, total: totalCount } = await listSessions(api, agents, { limit: offset + limit, activeMinutes });
      const sessions: SessionUsage[] = [];
      for (const { key } of rows.slice(offset)) sessions.push(summarize(key, await accounts.read(key)));
      return { sessions, total: sum(sessions.map(({ total }) => total)), totalCount };
    }

    api.registerMethod({
      name: 'sessions.costs',
      description: 'The tokens and cost of one session over time or, without `key`, of the latest sessions.',
      readOnly: true,
      params,
      run: (given) => (given.key === undefined ? page(given) : one({ key: given.key, agentId: given.agentId })),
    });

    api.registerCommand({
      name: 'usage',
      description: 'Show the tokens and cost of this session',
      immediate: true,
      async run(args, { session }) {
        const mode = args.toLowerCase();
        if (mode === 'off') return 'Replies never carry usage, so there is nothing to turn off.';
        const { total, byPurpose } = summarize(session.key, await accounts.read(session.key));
        const text = [describeUsage(total, byPurpose), ...describeWorkingSet(session.row?.workingSet)].join('\n');
        return FOOTER_MODES.includes(mode) ? `${text}\nReplies never carry usage. Send /usage to see it again.` : text;
      },
    });
  },
});
