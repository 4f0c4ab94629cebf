import { refuseName, resolveExactly } from '@threadkeep/conventions';
import { definePlugin, type Leftover, type Plugin, type Route, type StoredSession, z } from '@threadkeep/sdk';
import { BUNDLED } from '@threadkeep/util';
import { eraseAll } from './erase.js';
import { type ExportedSession, exportSession } from './export.js';
import { familyOf } from './family.js';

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
      await refuseName(api, key, route);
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
