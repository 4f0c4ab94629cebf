import { dirname, join } from 'node:path';
import type { Finding } from '@threadkeep/sdk';
import type { Layout } from '../layout.js';
import type { Store } from '../store/store.js';
import { streamEntries } from '../transcript/forward.js';
import { describeDamage } from '../transcript/records.js';
import { surveyFolder } from './artifacts.js';
import { damageOf } from './damage.js';

const NAMED = 3;

const some = (names: readonly string[]): string =>
  names.slice(0, NAMED).join(', ') + (names.length > NAMED ? ` and ${names.length - NAMED} more` : '');

async function firstDamage(path: string): Promise<Finding[]> {
  const found: string[] = [];
  for await (const _entry of streamEntries(path, (damage) => found.push(describeDamage(path, damage))))
    if (found.length > 0) break;
  return found.slice(0, 1).map((damage) => ({
    level: 'warning',
    message: `Damaged transcript ${damage} Its readable entries are in use, and the file is left as it is.`,
  }));
}

/** @param repair Rebuilds a damaged store, and says how many rows that added. */
export async function checkStore(layout: Layout, store: Store, repair?: () => Promise<number>): Promise<Finding[]> {
  const findings: Finding[] = [];
  const damage = await damageOf(store);
  if (damage && !repair)
    return [{ level: 'error', message: `${damage} "threadkeep doctor --fix" rebuilds it from the transcripts.` }];
  if (damage && repair)
    findings.push({ level: 'error', fixed: true, message: `${damage} Rows rebuilt: ${await repair()}.` });

  const folder = dirname(store.paths.snapshot);
  const transcripts = (await surveyFolder(layout, store)).filter(({ kind }) => kind === 'transcript');
  const live = transcripts.filter(({ current }) => current);
  const stored = new Set(live.map(({ key }) => key));
  const bare = (await store.list()).map(({ key }) => key).filter((key) => !stored.has(key));
  const orphans = transcripts.filter(({ key }) => !key).map(({ id }) => id);
  if (bare.length > 0)
    findings.push({
      level: 'warning',
      message: `No transcript in ${folder} belongs to ${some(bare)}. Put the files back, or remove the rows with "threadkeep sessions cleanup --fix-missing --enforce".`,
    });
  if (orphans.length > 0)
    findings.push({
      level: 'warning',
      message: `No row refers to ${some(orphans)} in ${folder}. "threadkeep sessions show <file>" reads one; an enforced cleanup removes them after pruneAfter.`,
    });
  for (const { id, locked } of live) if (!locked) findings.push(...(await firstDamage(join(folder, id))));
  return findings;
}
