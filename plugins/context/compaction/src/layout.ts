import type { Branch } from '@threadkeep/sdk';
import { withAppendix, withoutPins } from '@threadkeep/summarize';
import { type CompactionPlan, renderMessage, type Trim } from '@threadkeep/transcript';
import { type Carried, carriedBy, fitPins } from './carried.js';

/** In place of a summary, while compactions have only masked. As an appendix, it is part of no later summary. */
export const NOTHING_SUMMARISED: string = withAppendix('', [
  'Nothing has been summarised. Some old tool calls and results are shortened below.',
]).trim();

/** All that a compaction does, but for the words of its summary. */
export interface Layout {
  plan: CompactionPlan;
  /** By entry id. */
  masks: Record<string, Trim>;
  carried: Carried;
}

/** The layout of a compaction whose provider decides nothing. */
export function proposedLayout(branch: Branch, plan: CompactionPlan, countTokens: (text: string) => number): Layout {
  const carried = carriedBy(branch);
  const { pinned, released } = fitPins(carried.pinned ?? [], plan.summaryTokens, countTokens);
  const written = withoutPins(plan.previousSummary ?? '').replace(NOTHING_SUMMARISED, '');
  const previousSummary = [written, ...released.map(renderMessage)].filter(Boolean).join('\n\n') || undefined;
  return {
    plan: { ...plan, previousSummary },
    masks: {},
    carried: { ...carried, pinned: pinned.length > 0 ? pinned : undefined },
  };
}
