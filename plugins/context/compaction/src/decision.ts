import { type CompactionDecision, type Message, ThreadkeepError, z } from '@threadkeep/sdk';
import { pinnedSection } from '@threadkeep/summarize';
import { safeBoundaries } from '@threadkeep/transcript';
import type { Briefing } from './briefing.js';
import { pinsBudget, storableState, withPins } from './carried.js';
import type { Copies } from './copies.js';
import type { Layout } from './layout.js';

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
export function readDecision(answer: unknown, { original }: Copies): CompactionDecision {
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

function cutFor(keepFrom: Message | undefined, briefing: Briefing): number {
  if (!keepFrom) return briefing.cut;
  const wanted = briefing.positionOf(keepFrom);
  if (wanted === undefined) throw notGiven('keepFrom');
  const messages = briefing.masks.items.map((item) => item.message);
  // What the model has yet to read stays, unless the plan itself had to give it up.
  const firstUnread = messages.findLastIndex(({ role }) => role === 'assistant') + 1;
  const latest = Math.min(wanted, Math.max(briefing.cut, firstUnread));
  return safeBoundaries(messages).findLast((index) => index <= latest) ?? 0;
}

function pinsFor({ pin = [], unpin = [] }: CompactionDecision, briefing: Briefing): Message[] {
  const { pinned, layout, given } = briefing;
  const known = new Set([...given.params.messages, ...given.kept, ...pinned]);
  if (!pin.every((each) => known.has(each))) throw notGiven('pin');
  if (!unpin.every((each) => pinned.includes(each))) throw notGiven('unpin');
  const staying = pinned.filter((each) => !unpin.includes(each));
  const pins = withPins(staying, pin);
  const tokens = given.params.countTokens(pinnedSection(pins));
  const budget = pinsBudget(layout.plan.summaryTokens);
  if (tokens > budget) throw badDecision(`its pins have ${tokens} tokens, and the limit is ${budget}. Unpin some.`);
  return pins;
}

/** Checks a decision against the context and the budget. Fails with `BAD_DECISION`, and changes nothing. */
export function layOut(provider: string, decision: CompactionDecision, briefing: Briefing): Layout {
  const { layout, masks } = briefing;
  const { plan, carried } = layout;
  const cut = cutFor(decision.keepFrom, briefing);
  const staying = masks.items.slice(cut);

  const positions = (decision.mask ?? []).map((each) => briefing.positionOf(each));
  if (positions.includes(undefined)) throw notGiven('mask');
  const chosen = new Set(positions);
  const masked = staying.filter((item, index) => chosen.has(cut + index) && masks.saving(item) > 0);
  const kept = staying.map((item) => item.message);
  const keptTokens =
    kept.reduce((sum, each) => sum + briefing.countMessage(each), 0) -
    masked.reduce((sum, item) => sum + masks.saving(item), 0);
  if (keptTokens > plan.keptBudget)
    throw badDecision(`it keeps ${keptTokens} tokens, and its keptBudget is ${Math.floor(plan.keptBudget)}.`);

  const leaving = [...plan.leaving, ...plan.kept].slice(0, plan.leaving.length + cut - briefing.cut);
  const pinned = pinsFor(decision, briefing);
  return {
    plan: { ...plan, leaving, kept, keptTokens, firstKeptEntryId: staying[0]?.entry.id },
    masks: Object.fromEntries(masked.map((item) => [item.entry.id, masks.trimFor(item)])),
    carried: {
      pinned: pinned.length > 0 ? pinned : undefined,
      state: decision.state === undefined ? carried.state : storableState(provider, decision.state),
    },
  };
}
