// Turns what a provider decided into a checked selection of what leaves, stays, is masked and is pinned.
import {
  type Branch,
  type CompactionDecision,
  type Message,
  ThreadkeepError,
  type Tokenizer,
  z,
} from '@threadkeep/sdk';
import { fitSummary, pinnedSection, withAppendix, withoutPins } from '@threadkeep/summarize';
import {
  type Carried,
  carriedBy,
  type CompactionPlan,
  countMessages,
  renderMessage,
  safeBoundaries,
  type Trim,
} from '@threadkeep/transcript';
import { fitPins, pinsBudget, storableState, withPins } from './pins.js';
import type { MessageCopies } from './provider-view.js';
import type { SummaryInput } from './summary-input.js';

/** In place of a summary, while compactions have only masked. As an appendix, it is part of no later summary. */
const NOTHING_SUMMARISED = withAppendix('', [
  'Nothing has been summarised. Some old tool calls and results are shortened below.',
]).trim();

/** All that a compaction does, but for the words of its summary. */
export interface Selection {
  plan: CompactionPlan;
  /** By entry id. */
  masks: Record<string, Trim>;
  carried: Carried;
}

/** The selection when the provider decides nothing. */
export function plannedSelection(
  branch: Branch,
  plan: CompactionPlan,
  countTokens: (text: string) => number,
): Selection {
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

/** The summary to store when no message leaves. With the same pins it is the same text, so the cache still serves. */
export function unchangedSummary({ plan, carried }: Selection, countTokens: (text: string) => number): string {
  const pins = pinnedSection(carried.pinned ?? []);
  const room = plan.summaryTokens - countTokens(pins);
  return fitSummary(plan.previousSummary ?? NOTHING_SUMMARISED, room, countTokens) + pins;
}

const message = z.custom<Message>((value) => typeof value === 'object' && value !== null, 'Expected a message');
const decisionSchema = z.strictObject({
  summary: z.string().optional(),
  keepFrom: message.optional(),
  pin: z.array(message).optional(),
  unpin: z.array(message).optional(),
  mask: z.array(message).optional(),
  state: z.unknown().optional(),
});

const badDecision = (problem: string): ThreadkeepError => new ThreadkeepError('BAD_DECISION', problem);
const notGiven = (field: string): ThreadkeepError =>
  badDecision(`its "${field}" names a message that it was not given. Return the same objects, not copies.`);

/** What a provider returned in place of a string, about the host's own messages. */
export function readDecision(answer: unknown, { original }: MessageCopies): CompactionDecision {
  if (typeof answer !== 'object' || !answer) throw badDecision('it returned no text.');
  const { data, error } = decisionSchema.safeParse(answer);
  if (error) throw badDecision(`its decision is not valid. ${z.prettifyError(error).replace(/\s+/g, ' ')}`);
  if (Object.keys(data).length === 0) throw badDecision('it returned no text.');
  const { keepFrom, pin, unpin, mask } = data;
  return {
    ...data,
    keepFrom: keepFrom && original(keepFrom),
    pin: pin?.map(original),
    unpin: unpin?.map(original),
    mask: mask?.map(original),
  };
}

function cutFor(keepFrom: Message | undefined, input: SummaryInput): number {
  if (!keepFrom) return input.cut;
  const wanted = input.view.positionOf(keepFrom);
  if (wanted === undefined) throw notGiven('keepFrom');
  const messages = input.view.items.map((item) => item.message);
  // What the model has yet to read stays, unless the plan itself had to give it up.
  const firstUnread = messages.findLastIndex(({ role }) => role === 'assistant') + 1;
  const latest = Math.min(wanted, Math.max(input.cut, firstUnread));
  return safeBoundaries(messages).findLast((index) => index <= latest) ?? 0;
}

function pinsFor({ pin = [], unpin = [] }: CompactionDecision, input: SummaryInput): Message[] {
  const { pinned, selection, plan: given } = input;
  const known = new Set([...given.params.messages, ...given.kept, ...pinned]);
  if (!pin.every((each) => known.has(each))) throw notGiven('pin');
  if (!unpin.every((each) => pinned.includes(each))) throw notGiven('unpin');
  const staying = pinned.filter((each) => !unpin.includes(each));
  const pins = withPins(staying, pin);
  const tokens = given.params.countTokens(pinnedSection(pins));
  const budget = pinsBudget(selection.plan.summaryTokens);
  if (tokens > budget) throw badDecision(`its pins have ${tokens} tokens, and the limit is ${budget}. Unpin some.`);
  return pins;
}

/** Checks a decision against the context and the budget. Fails with `BAD_DECISION`, and changes nothing. */
export function selectionFor(
  provider: string,
  decision: CompactionDecision,
  input: SummaryInput,
  tokenizer: Tokenizer,
): Selection {
  const { selection, view } = input;
  const { plan, carried } = selection;
  const cut = cutFor(decision.keepFrom, input);
  const staying = view.items.slice(cut);

  const positions = new Set((decision.mask ?? []).map((each) => view.positionOf(each)));
  if (positions.has(undefined)) throw notGiven('mask');
  const savings = staying.map((_, index) => (positions.has(cut + index) ? view.savingAt(cut + index) : 0));
  const masked = staying.filter((_, index) => savings[index]);
  const kept = staying.map((item) => item.message);
  const keptTokens = countMessages(kept, tokenizer) - savings.reduce((sum, saving) => sum + saving, 0);
  if (keptTokens > plan.keptBudget)
    throw badDecision(`it keeps ${keptTokens} tokens, and its keptBudget is ${Math.floor(plan.keptBudget)}.`);

  const leaving = [...plan.leaving, ...plan.kept].slice(0, plan.leaving.length + cut - input.cut);
  const pinned = pinsFor(decision, input);
  return {
    plan: { ...plan, leaving, kept, keptTokens, firstKeptEntryId: staying[0]?.entry.id },
    masks: Object.fromEntries(masked.map((item) => [item.entry.id, view.maskOf(item)])),
    carried: {
      ...carried,
      pinned: pinned.length > 0 ? pinned : undefined,
      state: decision.state === undefined ? carried.state : storableState(provider, decision.state),
    },
  };
}
