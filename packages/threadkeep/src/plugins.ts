import type { Plugin } from '@threadkeep/sdk';
import * as bundled from './bundled.js';

export * from './bundled.js';

/**
 * The plugins that the `threadkeep` command runs with.
 * @example
 * const plugins = defaultPlugins.filter((plugin) => plugin !== workspace);
 */
export const defaultPlugins: readonly Plugin[] = [
  bundled.storageJsonl,
  bundled.routing,
  bundled.telegramTopics,
  bundled.lifecycle,
  bundled.commands,
  bundled.dateTime,
  bundled.delivery,
  bundled.backgroundTurns,
  bundled.tokenizer,
  bundled.models,
  bundled.runner,
  bundled.toolPolicy,
  bundled.approvals,
  bundled.workspace,
  bundled.hygiene,
  bundled.compaction,
  bundled.compactionSafeguard,
  bundled.compactionExtractive,
  bundled.compactionMasking,
  bundled.compactionObservations,
  bundled.workingSet,
  bundled.memoryFlush,
  bundled.recall,
  bundled.ownLoop,
  bundled.sessionMethods,
  bundled.timeline,
  bundled.usage,
  bundled.erasure,
  bundled.inbox,
  bundled.maintenance,
  bundled.cron,
  bundled.cronRetention,
  bundled.heartbeat,
  bundled.gateway,
  bundled.endpoint,
  bundled.telegram,
  bundled.slack,
  bundled.discord,
  // Last, so that loading its client does not slow the start of the others.
  bundled.mcp,
];

/** Bundled plugins that run only when `plugins.entries` names them. */
export const optionalPlugins: readonly Plugin[] = [bundled.storagePostgres];
