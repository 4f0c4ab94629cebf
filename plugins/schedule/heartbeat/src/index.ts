import { agentIdOf, definePlugin, type Finding, parseKey, type Plugin, z } from '@threadkeep/sdk';
import { BUNDLED, repeat } from '@threadkeep/util';
import { addressOf, Heartbeat } from './heartbeat.js';
import { config, heartbeatsIn, type Settings } from './settings.js';

export * from './background-turns/index.js';

const TICK_MS = 250;
/** An idle heartbeat leaves the context empty, so isolated ones share a transcript instead of leaving a file each. */
const IDLE_PER_TRANSCRIPT = 100;

function findingsFor({ agentId, ...settings }: Settings): Finding[] {
  const whose = agentId ? `The heartbeat of "${agentId}"` : 'The heartbeat';
  if (settings.every === undefined && Object.keys(settings).length > 0)
    return [{ level: 'warning', message: `${whose} is off until it has "every", such as "30m".` }];
  if (settings.every && settings.target === undefined)
    return [{ level: 'warning', message: `${whose} sends nothing until it has a "target", such as "owner".` }];
  return [];
}

/** Gives the agent a turn at intervals, so that it can speak first. */
export const heartbeat: Plugin = definePlugin({
  name: 'heartbeat',
  ...BUNDLED,
  requires: ['inbox'],
  uses: ['storage', 'records', 'workspace'],
  config,
  restrictions: {
    unsupported: [
      {
        path: /^agents\.(defaults|list\.\d+)\.heartbeat\.directPolicy$/,
        harmless: ['allow'],
        fix: 'remove it, and set the heartbeat’s target to "none", or to a group',
      },
      {
        path: /^channels\..+\.(heartbeat|heartbeatVisibility)\.showAlerts$/,
        harmless: [true],
        fix: 'remove it, and set the heartbeat’s target to "none", or to another channel',
      },
    ],
  },
  setup(api) {
    const heartbeats = heartbeatsIn(api);
    for (const { every, ...settings } of heartbeats) {
      if (!every) continue;
      const pulse = new Heartbeat(api, { ...settings, every });
      api.onServe(() => repeat(api, 'The heartbeat', Math.min(every, TICK_MS), () => pulse.tick()));
    }

    api.on(
      'openSession',
      (change, { message, route, session }) => {
        const isIsolated = message.system === 'heartbeat' && parseKey(route.key).automation === 'heartbeat';
        const isUsed =
          session.branch.length >= IDLE_PER_TRANSCRIPT || session.branch.some(({ type }) => type === 'message');
        return isIsolated && isUsed ? { ...change, rotate: { previous: 'archive' } } : change;
      },
      { order: 'post' },
    );
    api.registerMethod({
      name: 'heartbeat.address',
      description: 'Where the default agent’s heartbeat sends its answer. A `/hooks/wake` answers there too.',
      params: z.strictObject({}),
      async run() {
        const { key } = await api.resolve();
        const own = heartbeats.find(({ agentId }) => [undefined, agentIdOf(key)].includes(agentId));
        return { to: own && (await addressOf(api, own, key)) };
      },
    });
    api.registerMethod({
      name: 'heartbeat.check',
      description: 'For `doctor`: the heartbeats that are set up, but never run or never send.',
      params: z.strictObject({}),
      run: () => ({ findings: heartbeats.flatMap(findingsFor) }),
    });
  },
});
