import { commands } from '@threadkeep/commands';
import { compaction } from '@threadkeep/compaction';
import { compactionExtractive, compactionMasking, compactionObservations } from '@threadkeep/compaction-providers';
import { compactionSafeguard } from '@threadkeep/compaction-safeguard';
import { cron } from '@threadkeep/cron';
import { cronRetention } from '@threadkeep/cron-retention';
import { delivery } from '@threadkeep/delivery';
import { discord } from '@threadkeep/discord';
import { endpoint } from '@threadkeep/endpoint';
import { gateway } from '@threadkeep/gateway';
import { backgroundTurns, heartbeat } from '@threadkeep/heartbeat';
import { hygiene } from '@threadkeep/hygiene';
import { inbox } from '@threadkeep/inbox';
import { lifecycle } from '@threadkeep/lifecycle';
import { maintenance } from '@threadkeep/maintenance';
import { mcp } from '@threadkeep/mcp';
import { memoryFlush } from '@threadkeep/memory-flush';
import { models } from '@threadkeep/models';
import { ownLoop } from '@threadkeep/own-loop';
import { recall } from '@threadkeep/recall';
import { routing } from '@threadkeep/routing';
import { runner } from '@threadkeep/runner';
import type { Plugin } from '@threadkeep/sdk';
import { sessionMethods, timeline } from '@threadkeep/session-methods';
import { slack } from '@threadkeep/slack';
import { storageJsonl } from '@threadkeep/storage-jsonl';
import { storagePostgres } from '@threadkeep/storage-postgres';
import { telegram } from '@threadkeep/telegram';
import { telegramTopics } from '@threadkeep/telegram-topics';
import { tokenizer } from '@threadkeep/tokenizer';
import { toolPolicy } from '@threadkeep/tool-policy';
import { usage } from '@threadkeep/usage';
import { dateTime, workspace } from '@threadkeep/workspace';
import { erasure } from './erasure.js';

export {
  backgroundTurns,
  commands,
  compaction,
  compactionExtractive,
  compactionMasking,
  compactionObservations,
  compactionSafeguard,
  cron,
  cronRetention,
  dateTime,
  delivery,
  discord,
  endpoint,
  erasure,
  gateway,
  heartbeat,
  hygiene,
  inbox,
  lifecycle,
  maintenance,
  mcp,
  memoryFlush,
  models,
  ownLoop,
  recall,
  routing,
  runner,
  sessionMethods,
  slack,
  storageJsonl,
  storagePostgres,
  telegram,
  telegramTopics,
  timeline,
  tokenizer,
  toolPolicy,
  usage,
  workspace,
};

/**
 * The plugins that the `threadkeep` command runs with.
 * @example
 * const plugins = defaultPlugins.filter((plugin) => plugin !== workspace);
 */
export const defaultPlugins: readonly Plugin[] = [
  storageJsonl,
  routing,
  telegramTopics,
  lifecycle,
  commands,
  dateTime,
  delivery,
  backgroundTurns,
  tokenizer,
  models,
  runner,
  toolPolicy,
  workspace,
  hygiene,
  compaction,
  compactionSafeguard,
  compactionExtractive,
  compactionMasking,
  compactionObservations,
  memoryFlush,
  recall,
  ownLoop,
  sessionMethods,
  timeline,
  usage,
  erasure,
  inbox,
  maintenance,
  cron,
  cronRetention,
  heartbeat,
  gateway,
  endpoint,
  telegram,
  slack,
  discord,
  // Last, so that loading its client does not slow the start of the others.
  mcp,
];

/** Bundled plugins that run only when `plugins.entries` names them. */
export const optionalPlugins: readonly Plugin[] = [storagePostgres];
