import type { Plugin } from '@threadkeep/sdk';
import {
  commands,
  cron,
  cronRetention,
  dateTime,
  discord,
  defaultPlugins,
  heartbeat,
  inbox,
  maintenance,
  mcp,
  memoryFlush,
  recall,
  storageJsonl,
  telegram,
  usage,
  workspace,
} from '../plugins.js';

const LIVE = [
  commands,
  dateTime,
  workspace,
  memoryFlush,
  recall,
  mcp,
  maintenance,
  cron,
  cronRetention,
  heartbeat,
  telegram,
  discord,
  usage,
];
/** The console's search, cleanup and cost. */
const BEHIND_THE_CONSOLE = [recall, maintenance, usage];
const IGNORED = { value: (): void => {} };

function muted(plugin: Plugin): Plugin {
  return {
    ...plugin,
    setup: (api) =>
      plugin.setup(
        Object.create(api, {
          registerTool: IGNORED,
          registerToolSource: IGNORED,
          registerChannel: IGNORED,
          onServe: IGNORED,
        }),
      ),
  };
}

/** The user's pipeline, less whatever would reach beyond the recording: models, tools, channels, schedules, other storage. */
export function offline(plugins: readonly Plugin[], { isShown = false } = {}): Plugin[] {
  const left = isShown ? LIVE.filter((plugin) => !BEHIND_THE_CONSOLE.includes(plugin)) : LIVE;
  const kept = plugins.filter(
    (plugin) => !left.includes(plugin) && !plugin.provides?.some((slot) => slot === 'models' || slot === 'storage'),
  );
  // The inbox must not take up the messages that a real gateway left waiting.
  return [
    storageJsonl,
    ...kept.map((plugin) =>
      defaultPlugins.includes(plugin) && plugin !== inbox && !LIVE.includes(plugin) ? plugin : muted(plugin),
    ),
  ];
}
