import { type Entry, ThreadkeepError, type TranscriptHeader } from '@threadkeep/sdk';
import { cannot, withFile } from '../disk/durable.js';
import { readHeader, readTree } from './forward.js';
import { describeDamage } from './records.js';

/** Everything in one transcript file, as version 3 entries. */
export interface TranscriptFile {
  header?: TranscriptHeader;
  entries: Entry[];
  /** The whole active branch, from the root to the leaf. */
  branch: Entry[];
  /** One sentence for each thing that was skipped or repaired. */
  damage: string[];
}

/** Reads a transcript of any version, inside a state directory or not. It writes nothing. */
export async function readTranscriptFile(path: string): Promise<TranscriptFile> {
  const damage: string[] = [];
  const [header, tree] = await Promise.all([
    withFile(path, 'r', async (file) => readHeader(file, (await file.stat()).size)),
    readTree(path, (found) => damage.push(describeDamage(path, found))),
  ]).catch(cannot(`read the transcript ${path}`));
  if (header || tree.entries.some((entry) => entry.type === 'message')) return { header, ...tree, damage };
  throw new ThreadkeepError(
    'NOT_A_TRANSCRIPT',
    `${path} is not a transcript: it has no session header and no message. Give a .jsonl session file of Threadkeep, OpenClaw or pi.`,
  );
}
