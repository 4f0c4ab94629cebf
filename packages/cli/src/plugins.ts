import { commands } from '@threadkeep/commands';
import { compaction } from '@threadkeep/compaction';
import { compactionExtractive } from '@threadkeep/compaction-extractive';
import { compactionSafeguard } from '@threadkeep/compaction-safeguard';
import { delivery } from '@threadkeep/delivery';
import { hygiene } from '@threadkeep/hygiene';
import { lifecycle } from '@threadkeep/lifecycle';
import { memoryFlush } from '@threadkeep/memory-flush';
import { models } from '@threadkeep/models';
import { routing } from '@threadkeep/routing';
import { runner } from '@threadkeep/runner';
import type { Plugin } from '@threadkeep/sdk';
import { storageJsonl } from '@threadkeep/storage-jsonl';
import { tokenizer } from '@threadkeep/tokenizer';
import { workspace } from '@threadkeep/workspace';

export {
  commands,
  compaction,
  compactionExtractive,
  compactionSafeguard,
  delivery,
  hygiene,
  lifecycle,
  memoryFlush,
  models,
  routing,
  runner,
  storageJsonl,
  tokenizer,
  workspace,
};

/** The plugins that the `threadkeep` command runs with. */
export const defaultPlugins: readonly Plugin[] = [
  storageJsonl,
  routing,
  lifecycle,
  commands,
  delivery,
  tokenizer,
  models,
  runner,
  workspace,
  hygiene,
  compaction,
  compactionSafeguard,
  compactionExtractive,
  memoryFlush,
];
