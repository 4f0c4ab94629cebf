import { commands } from '@threadkeep/commands';
import { compaction } from '@threadkeep/compaction';
import { compactionExtractive } from '@threadkeep/compaction-extractive';
import { delivery } from '@threadkeep/delivery';
import { lifecycle } from '@threadkeep/lifecycle';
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
  delivery,
  lifecycle,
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
  compaction,
  compactionExtractive,
];
