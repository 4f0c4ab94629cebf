import { resolveExactly } from '@threadkeep/conventions';
import {
  definePlugin,
  type DumpedTranscript,
  type Host,
  type Leftover,
  messageOf,
  type Plugin,
  type Route,
  type SessionRow,
  type StoredSession,
  ThreadkeepError,
  z,
} from '@threadkeep/sdk';
import { BUNDLED } from '@threadkeep/util';
import { familyOf } from './family.js';

async function stop(host: Host, route: Route): Promise<void> {
  await host.call('stopSession', { route, row: await host.use('storage').get(route.key) });
  host.interrupt(route.key);
  // The turns first: one that waits for a compaction would report its cancellation as a failure.
  host.emit({ type: 'erasing', sessionKey: route.key });
}

/** The storage comes last, so that after a tap's failure the next try is still given the row. */
async function erase(host: Host, route: Route, keep: (leftover: Leftover) => void): Promise<void> {
  await host.hold(route.key, async (session) => {
    await host.call('eraseSession', { route, row: session.row, keep });
    await session.remove({ erase: true });
  });
  host.emit({ type: 'erased', sessionKey: route.key });
}

/**
 * Returns what could not be erased.
 * @param family Parents first. They are erased last, so that after a failure the next try still finds their forks.
 */
async function eraseAll(host: Host, family: readonly Route[]): Promise<Leftover[]> {
  const kept = new Map<string, Leftover>();
  try {
    for (const route of family) await stop(host, route);
    for (const route of family.toReversed()) await erase(host, route, (leftover) => kept.set(leftover.what, leftover));
    return [...kept.values()];
  } catch (cause) {
    const message = `The erasure is not complete. Run it again once this is put right: ${messageOf(cause)}`;
    throw new ThreadkeepError('ERASURE_INCOMPLETE', message, { cause });
  }
}

/** All that is stored for one key. */
interface ExportedSession {
  key: string;
  row?: SessionRow;
  transcripts: DumpedTranscript[];
  /** What the `exportSession` taps added, by name. */
  data: Record<string, unknown>;
}

async function exportSession(host: Host, route: Route): Promise<ExportedSession> {
  const { key } = route;
  const row = await host.use('storage').get(key);
  const transcripts: DumpedTranscript[] = [];
  for await (const transcript of host.use('upkeep').dump(key)) transcripts.push(transcript);
  const data = new Map<string, unknown>();
  const add = (name: string, value: unknown): void => {
    if (data.has(name)) throw new Error(`the export already has "${name}". Use another name.`);
    data.set(name, value);
  };
  await host.call('exportSession', { route, row, add });
  return { key, row, transcripts, data: Object.fromEntries(data) };
}

/** What `sessions.erase` returns. */
export interface Erased {
  ok: true;
  key: string;
  /** Whether the key had a row. Without one, all else that was stored for it is erased just the same. */
  hadSession: boolean;
  /** The key, then its threads and forks. */
  erased: string[];
  /** What could not be erased, and why. */
  kept: Leftover[];
}

/** What `sessions.export` returns. */
export interface Exported {
  version: 1;
  key: string;
  exportedAt: string;
  sessions: ExportedSession[];
}

const params = z.strictObject({
  key: z.string().trim().min(1),
  agentId: z.string().optional(),
  forks: z.boolean().default(true),
});

/** Answers a person's request for their data, or for its deletion. Plugins that store text take part through its hooks. */
export const erasure: Plugin = definePlugin({
  name: 'erasure',
  ...BUNDLED,
  requires: ['storage'],
  uses: ['upkeep', 'queue'],
  hooks: {
    stopSession: { kind: 'series', failure: 'thrown' },
    eraseSession: { kind: 'series', failure: 'thrown', sharesSession: ({ route }: StoredSession) => route.key },
    exportSession: { kind: 'series', failure: 'thrown' },
  },
  setup(api) {
    async function choose({ key, agentId, forks }: z.output<typeof params>): Promise<{ key: string; routes: Route[] }> {
      const route = await resolveExactly(api, key, agentId);
      return { key: route.key, routes: forks ? await familyOf(api, route) : [route] };
    }

    api.registerMethod({
      name: 'sessions.erase',
      description:
        'Deletes all that is stored for a key and, unless `forks` is false, for its threads and forks. `kept` names what had to stay.',
      params,
      async run(named): Promise<Erased> {
        const { key, routes } = await choose(named);
        const hadSession = (await api.use('storage').get(key)) !== undefined;
        const kept = await eraseAll(api, routes);
        return { ok: true, key, hadSession, erased: routes.map((route) => route.key), kept };
      },
    });

    api.registerMethod({
      name: 'sessions.export',
      description: 'All that `sessions.erase` would delete, as one document.',
      readOnly: true,
      params,
      async run(named): Promise<Exported> {
        const { key, routes } = await choose(named);
        const sessions: ExportedSession[] = [];
        for (const route of routes) sessions.push(await exportSession(api, route));
        return { version: 1, key, exportedAt: new Date(api.clock.now()).toISOString(), sessions };
      },
    });

    api.on(
      'event',
      (event) => {
        if (event.type === 'relayed' && event.what === 'erasing') api.interrupt(event.sessionKey);
      },
      { order: 'pre' },
    );
  },
});
