import type { FileHandle } from 'node:fs/promises';
import type { Entry } from '@threadkeep/sdk';
import type { Reach } from '@threadkeep/storage-kit';
import { linesBackward } from '../disk/lines.js';
import { asHeader, isLinked, parseLine, type Report } from './records.js';

/** The end of the active branch, oldest first. */
export interface BranchEnd {
  branch: Entry[];
  /** About how much memory `branch` takes. */
  weight: number;
  /** Whether it took repairs that pi does not make. */
  repaired: boolean;
}

/** Follows parents from the last entry. Undefined if a link is missing or depends on earlier lines, which takes a full read. */
export async function readBackward(
  file: FileHandle,
  size: number,
  reach: Reach,
  report: Report,
): Promise<BranchEnd | undefined> {
  const isFarEnough = reach();
  const branch: Entry[] = [];
  let weight = 0;
  let repaired = false;
  for await (const lines of linesBackward(file, size)) {
    for (const { offset, text } of lines) {
      const { records, isJson, problem } = parseLine(text);
      if (problem) report({ offset, problem });
      if (problem && (isJson || records.length > 0)) repaired = true;
      for (const record of records.toReversed()) {
        if (asHeader(record)) continue;
        if (!isLinked(record) || typeof record.timestamp !== 'string') return undefined;
        if (record.appendMode !== undefined || record.appendParentId !== undefined) return undefined;
        if (branch.length > 0 && branch.at(-1)?.parentId !== record.id) continue;
        branch.push(record);
        weight += text?.length ?? 0;
        if (record.parentId === null || isFarEnough(record)) return { branch: branch.reverse(), weight, repaired };
      }
    }
  }
  return branch.length === 0 ? { branch, weight, repaired } : undefined;
}
