// Asks the `carryOver` taps what stays beside a summary, and holds them to the room that the compaction leaves.
import type { Carryover, Host, Message } from '@threadkeep/sdk';
import {
  type Carried,
  carriedBy,
  type ContextItem,
  countMessages,
  outgoingItems,
  outgoingMessages,
  screenMessages,
  trimsIn,
} from '@threadkeep/transcript';
import type { Selection } from './decision.js';
import type { SummaryRequest } from './summary-input.js';

/** What is carried may undo at most this much of what the compaction frees. */
const MOST_OF_FREED = 0.5;
/** A tail can fill all of its budget. Unless the prompt must fit now, there is still this much of a summary's. */
const LEAST_OF_SUMMARY = 0.5;

/** A message that was shortened to fit stays so, and a hidden one is whole again. */
const carriable = ({ message, unshaped = message, trim }: ContextItem): Message =>
  trim?.show === 'shortened' ? message : unshaped;

function roomFor(host: Host, { session, reason }: SummaryRequest, { plan }: Selection, summary: string): number {
  const tokenizer = host.use('tokenizer');
  const freed =
    countMessages(outgoingMessages(session.branch), tokenizer) - plan.keptTokens - tokenizer.countText(summary);
  const least = reason === 'overflow' ? 0 : plan.summaryTokens * LEAST_OF_SUMMARY;
  return Math.max(0, Math.floor(Math.min(freed * MOST_OF_FREED, Math.max(least, plan.keptBudget - plan.keptTokens))));
}

/** All that the compaction carries: the provider's pins and state, and what the taps choose. */
export async function carryOver(
  host: Host,
  request: SummaryRequest,
  selection: Selection,
  summary: string,
): Promise<Carried> {
  const { session, route } = request;
  const { countText, countMessage } = host.use('tokenizer');
  const all = outgoingItems(session.branch);
  const items = all
    .slice(0, all.length - selection.plan.kept.length)
    .filter(({ entry, isWithheld }) => entry.type !== 'compaction' && !isWithheld);
  const screened = await screenMessages(host, { session, route }, items.map(carriable));
  const given: Carryover = {
    session,
    summary,
    leaving: items.flatMap(({ entry }, index) => (screened[index] ? { id: entry.id, message: screened[index] } : [])),
    kept: selection.plan.kept,
    outdated: session.branch.flatMap(trimsIn).flatMap(([id, { content, withheld }]) => (content || withheld ? id : [])),
    maxTokens: roomFor(host, request, selection, summary),
    notes: [],
    state: carriedBy(session.branch).pluginState ?? {},
  };
  const { notes, requestId, state } = await host.call('carryOver', given);

  let room = given.maxTokens;
  const take = (tokens: number): boolean => {
    const fits = tokens <= room;
    if (fits) room -= tokens;
    return fits;
  };
  // The request is stored unscreened, like any message: the taps see it in each request.
  const item = items.find(({ entry, message }) => entry.id === requestId && message.role === 'user');
  const stays = item?.entry.type === 'message' && take(countMessage(carriable(item)));
  return {
    ...selection.carried,
    request: stays ? ({ ...item.entry, message: carriable(item) } as Carried['request']) : undefined,
    notes: notes.filter((note) => take(countText(note))).join('\n\n') || undefined,
    pluginState:
      Object.keys(state).length > 0 ? (JSON.parse(JSON.stringify(state)) as Carried['pluginState']) : undefined,
  };
}
