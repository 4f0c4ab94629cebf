import type { Plugin } from '@threadkeep/sdk';
import { setUpPartly } from '../partial-setup.js';
import {
  backgroundTurns,
  compaction,
  compactionExtractive,
  compactionMasking,
  compactionObservations,
  compactionSafeguard,
  defaultPlugins,
  delivery,
  hygiene,
  inbox,
  lifecycle,
  optionalPlugins,
  routing,
  runner,
  telegramTopics,
  tokenizer,
  toolPolicy,
} from '../plugins.js';

/** The bundled plugins that every offline command may load. A new plugin stays out until it is listed. */
const PIPELINE: readonly Plugin[] = [
  routing,
  telegramTopics,
  lifecycle,
  delivery,
  backgroundTurns,
  tokenizer,
  runner,
  toolPolicy,
  hygiene,
  compaction,
  compactionSafeguard,
  compactionExtractive,
  compactionMasking,
  compactionObservations,
  inbox,
];
/** What connects a plugin to the outside. */
const OUTWARD = ['onServe', 'registerChannel', 'registerToolSource'];

/**
 * The plugins for a command that must not reach the user's services: the user's own, and those bundled ones that are
 * in the pipeline or in `also`. None of them serves anything.
 */
export function offline(
  plugins: readonly Plugin[],
  { also = [], hasTools = true }: { also?: readonly Plugin[]; hasTools?: boolean },
): Plugin[] {
  const isBundled = (plugin: Plugin): boolean => defaultPlugins.includes(plugin) || optionalPlugins.includes(plugin);
  const ignored = hasTools ? OUTWARD : [...OUTWARD, 'registerTool'];
  return plugins
    .filter((plugin) => !isBundled(plugin) || PIPELINE.includes(plugin) || also.includes(plugin))
    .map((plugin) => ({ ...plugin, setup: (api) => setUpPartly(plugin, api, ignored) }));
}
