import { cron } from '@threadkeep/cron';
import { discord } from '@threadkeep/discord';
import { erasure as erasureOfLoadedPlugins } from '@threadkeep/erasure';
import { backgroundTurns } from '@threadkeep/heartbeat';
import { inbox } from '@threadkeep/inbox';
import { parseSettings } from '@threadkeep/kernel';
import { memoryFlush } from '@threadkeep/memory-flush';
import { ownLoop } from '@threadkeep/own-loop';
import { type Plugin, type PluginApi, type Slots, type StoredSession, z } from '@threadkeep/sdk';
import { slack } from '@threadkeep/slack';
import { telegram } from '@threadkeep/telegram';
import { usage } from '@threadkeep/usage';
import { hashOf } from '@threadkeep/util';
import { workspace } from '@threadkeep/workspace';
import { override } from './config/file.js';
import { setUpPartly } from './partial-setup.js';

/** The bundled plugins that store something for a key, and where. */
const STORING: readonly { plugin: Plugin; place: keyof Slots | 'stateDir' }[] = [
  { plugin: memoryFlush, place: 'records' },
  { plugin: backgroundTurns, place: 'records' },
  { plugin: workspace, place: 'stateDir' },
  { plugin: usage, place: 'records' },
  { plugin: ownLoop, place: 'records' },
  { plugin: inbox, place: 'queue' },
  { plugin: cron, place: 'records' },
  { plugin: discord, place: 'records' },
  { plugin: slack, place: 'records' },
  { plugin: telegram, place: 'records' },
];

/** A log in a shared storage. A gateway that was away learns from it what to erase in the files that a move left. */
export const ERASURES = 'erased-keys';

export interface Erasure {
  hash: string;
  at: number;
}

/** The only settings that say where any of them keeps its data. */
const config = {
  'agents.defaults.workspace': z.string().optional(),
  'agents.list': z
    .array(z.object({ id: z.string(), default: z.boolean().optional(), workspace: z.string().optional() }))
    .default([]),
};

function isPresent(api: PluginApi, place: keyof Slots | 'stateDir'): boolean {
  try {
    return Boolean(place === 'stateDir' ? api.stateDir : api.find(place));
  } catch {
    // `stateDir` throws in a kernel that has none.
    return false;
  }
}

/** Sets a plugin up just long enough to run its taps of one hook. Nothing else that it registers takes effect. */
async function runTaps(api: PluginApi, plugin: Plugin, hook: string, session: StoredSession): Promise<void> {
  const taps: ((session: StoredSession) => unknown)[] = [];
  const undos: (() => unknown)[] = [];
  const ignored = ['provide', 'onServe', ...Object.keys(api).filter((name) => /^register[A-Z]/.test(name))];
  const replaced = {
    ...parseSettings(plugin, override({}, api.config)),
    on(name: string, tap: (typeof taps)[number]): void {
      if (name === hook) taps.push(tap);
    },
    onDispose: (undo: () => unknown) => void undos.unshift(undo),
  };
  try {
    await setUpPartly(plugin, api, ignored, replaced);
    for (const tap of taps) await tap(session);
  } finally {
    for (const undo of undos) await undo();
  }
}

/** Exports and erases all that is stored for a key, also what a bundled plugin stored before it was turned off or left out. */
export const erasure: Plugin = {
  ...erasureOfLoadedPlugins,
  uses: ['upkeep', 'queue', 'records'],
  config,
  setup(api) {
    for (const hook of ['eraseSession', 'exportSession'] as const) {
      api.on(
        hook,
        async (session: StoredSession) => {
          const loaded = api.plugins().map(({ name }) => name);
          for (const { plugin, place } of STORING)
            if (!loaded.includes(plugin.name) && isPresent(api, place)) await runTaps(api, plugin, hook, session);
        },
        { order: 'post' },
      );
    }
    api.on('eraseSession', async ({ route }) => {
      const erased: Erasure = { hash: hashOf(route.key), at: api.clock.now() };
      if (api.use('storage').isShared) await api.find('records')?.appendLog(ERASURES, erased);
    });
    return erasureOfLoadedPlugins.setup(api);
  },
};
