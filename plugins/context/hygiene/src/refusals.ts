// A message that a provider refuses would have every later request refused too, so it is withheld.
import { type Message, ModelError, type View, type ViewChange, type ViewEntry, type ViewPlan } from '@threadkeep/sdk';
import { textOf, unansweredEntries } from '@threadkeep/transcript';

const PLACEHOLDER = '[A message is left out here, because it was declined.]';
/** After two refusals in a row, the cause is looked for in this many of the turns before them. */
const SUSPECT_TURNS = [1, 4];
const LARGE_MESSAGE_CHARS = 8000;
const WITHOUT_UNANSWERED = 'without a large unanswered message';

const withhold = (entries: readonly ViewEntry[]): ViewChange[] =>
  entries.map(({ id }) => ({ id, show: 'withheld', text: PLACEHOLDER }));

/** The last `turns` answered turns, if the message before the current one was declined too. */
function turnsBeforeRefusals(entries: readonly ViewEntry[], turns: number): ViewEntry[] {
  const previous = entries.at(-2)?.shape;
  if (previous?.show !== 'withheld' || previous.text !== PLACEHOLDER) return [];
  const earlier = entries
    .slice(0, -1)
    .filter(({ shape, message }) => shape.show !== 'withheld' && message.role !== 'compactionSummary');
  const starts = earlier.flatMap(({ message }, index) => (message.role === 'user' ? [index] : []));
  return earlier.slice(starts.at(-turns) ?? 0);
}

/** After a refusal: tries without earlier turns if those may be the cause, and otherwise withholds what was asked. */
export function planAfterRefusal({ entries }: View, refusal: ModelError, remedies: readonly string[]): ViewPlan {
  const remedyFor = (turns: number): string => `without ${turns} earlier turns`;
  const turns = SUSPECT_TURNS.find((count) => !remedies.includes(remedyFor(count)));
  const suspects = turns ? turnsBeforeRefusals(entries, turns) : [];
  if (turns && suspects.length > 0)
    return { changes: withhold(suspects), store: 'ifAnswered', remedy: remedyFor(turns) };

  const unanswered = unansweredEntries(entries);
  if (unanswered.length === 0) return { error: refusal };
  const advice = turns ? '' : ' If harmless messages are declined too, start afresh with /new.';
  const reason = `${refusal.message} The message is saved, and left out of the conversation.${advice}`;
  return { changes: withhold(unanswered), error: new ModelError('refused', reason) };
}

function isLarge(message: Message): boolean {
  const hasImage =
    message.role === 'user' && Array.isArray(message.content) && message.content.some(({ type }) => type === 'image');
  return hasImage || textOf(message).length > LARGE_MESSAGE_CHARS;
}

/** After an invalid request: tries without earlier unanswered messages that may be over the provider's limit for one field. */
export function planAfterRejection({ entries }: View, remedies: readonly string[]): ViewPlan | undefined {
  const suspects = unansweredEntries(entries)
    .slice(0, -1)
    .filter(({ shown }) => shown.role === 'user' && isLarge(shown));
  if (suspects.length === 0 || remedies.includes(WITHOUT_UNANSWERED)) return undefined;
  return { changes: withhold(suspects), store: 'ifAnswered', remedy: WITHOUT_UNANSWERED };
}
