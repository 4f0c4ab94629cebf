import { isBlamed } from '@threadkeep/formats';
import { type Message, ModelError, type View, type ViewChange, type ViewEntry, type ViewPlan } from '@threadkeep/sdk';
import { filesOf, imagesOf, textOf, unansweredEntries } from '@threadkeep/transcript';

// A message that a provider refuses would have every later request refused too, so it is withheld.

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

const isLarge = (message: Message): boolean =>
  imagesOf(message).length > 0 || textOf(message).length > LARGE_MESSAGE_CHARS;

/** After an invalid request: tries without earlier unanswered messages that may be over the provider's limit for one field. */
export function planAfterRejection({ entries }: View, remedies: readonly string[]): ViewPlan | undefined {
  const suspects = unansweredEntries(entries)
    .slice(0, -1)
    .filter(({ shown }) => shown.role === 'user' && isLarge(shown));
  if (suspects.length === 0 || remedies.includes(WITHOUT_UNANSWERED)) return undefined;
  return { changes: withhold(suspects), store: 'ifAnswered', remedy: WITHOUT_UNANSWERED };
}

// A provider can come to reject a file that it once took: a link expires, or there are too many images. Left in the
// history, that file would fail every later request.

const ONE_IS_BAD = /invalid|corrupt|unsupported|could not|unable|too large|decod/i;
const TOO_MANY = /too (many|much)|at most|maximum (of|number)/i;

const hasFiles = ({ shown }: ViewEntry): boolean =>
  shown.role !== 'assistant' && imagesOf(shown).length + filesOf(shown).length > 0;

const linksOf = ({ shown }: ViewEntry): string[] => filesOf(shown).flatMap(({ file }) => file.link ?? []);

export const blamesFiles = (failure: ModelError): boolean =>
  isBlamed(failure, 'image') || isBlamed(failure, 'file') || isBlamed(failure, 'link');

/** The entries to try without, by the name of each remedy, from the likeliest and smallest loss to the largest. */
function suspects({ entries }: View, failure: ModelError): [string, ViewEntry[]][] {
  // The files of the message that is being answered are its sender's to mend.
  const asked = entries.findLast(({ message }) => message.role === 'user');
  const isAnswered = entries.at(-1) !== asked;
  const all = entries.filter((entry) => hasFiles(entry) && (entry !== asked || isAnswered));
  const neverTaken = new Set(entries.slice(entries.findLastIndex(({ message }) => message.role === 'assistant') + 1));
  const isOneBad = ONE_IS_BAD.test(failure.message) && !TOO_MANY.test(failure.message);
  const isNamed = (link: string): boolean => failure.message.includes(link.split('?')[0] ?? link);
  const named = all.filter((entry) => linksOf(entry).some(isNamed));
  // Links expire in the order of their age, so one that has expired is seldom alone.
  const linked = all.filter((entry) => linksOf(entry).length > 0 && !neverTaken.has(entry));
  return [
    ['without the named link', named],
    ['without old links', named.length > 0 || isBlamed(failure, 'link') ? linked : []],
    ['without new files', isOneBad ? all.filter((entry) => neverTaken.has(entry)) : []],
    // Each change loses the prompt cache, so half go at once.
    ['without the older files', all.slice(0, Math.floor(all.length / 2))],
    ['without files', all],
  ];
}

/** Tries a rejected request without some of its files. Their messages keep their words. */
export function planWithoutFiles(view: View, failure: ModelError, remedies: readonly string[]): ViewPlan | undefined {
  const next = suspects(view, failure).find(([name, entries]) => entries.length > 0 && !remedies.includes(name));
  if (!next) return undefined;
  const [remedy, entries] = next;
  const changes = entries.map(
    ({ id, message }) => ({ id, show: 'shortened', head: textOf(message).length, tail: 0 }) as const,
  );
  return { changes, store: 'ifAnswered', remedy };
}
