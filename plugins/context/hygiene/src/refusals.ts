import { type Exchange, type HookResult, type Message, ModelError, type Tap } from '@threadkeep/sdk';
import {
  type ContextItem,
  outgoingItems,
  textOf,
  trimsIn,
  unansweredItems,
  withholdEntry,
} from '@threadkeep/transcript';

const PLACEHOLDER = '[A message is left out here, because it was declined.]';
/** After two refusals in a row, the cause is looked for in this many of the turns before them. */
const SUSPECT_TURNS = [1, 4];
const LARGE_MESSAGE_CHARS = 8000;
const WITHOUT_UNANSWERED = 'without a large unanswered message';

type Verdict = HookResult<'recoverContext'>;

/** Leaves messages out for this exchange. If that gets it an answer, `keepWhatCured` leaves them out for good. */
function tryWithout(items: readonly ContextItem[], remedy: string): Verdict {
  const draft = withholdEntry(
    items.map(({ entry }) => entry),
    PLACEHOLDER,
  );
  return { remedy, standIn: [draft] };
}

export const keepWhatCured: Tap<'settle'> = async ({ session, standIn }, { status }) => {
  if (status !== 'answered' || !standIn) return;
  const stored = new Set(session.branch.map(({ id }) => id));
  const withheld = standIn.branch
    .filter((entry) => !stored.has(entry.id))
    .flatMap(trimsIn)
    .filter(([, trim]) => trim.withheld);
  const entries = session.branch.filter((entry) => withheld.some(([id]) => id === entry.id));
  if (entries.length > 0) await session.commit({ append: [withholdEntry(entries, PLACEHOLDER)] });
};

/** The last `turns` answered turns, if the message before the current one was declined too. */
function turnsBeforeRefusals({ session }: Exchange, turns: number): ContextItem[] {
  const items = outgoingItems(session.branch);
  const previous = items.at(-2);
  if (!previous?.isWithheld || textOf(previous.message) !== PLACEHOLDER) return [];
  const earlier = items.slice(0, -1).filter(({ isWithheld, entry }) => !isWithheld && entry.type !== 'compaction');
  const starts = earlier.flatMap(({ message }, index) => (message.role === 'user' ? [index] : []));
  return earlier.slice(starts.at(-turns) ?? 0);
}

/** Takes what a model refused out of the context, where it would have every later message refused too. */
export async function recoverFromRefusal(refusal: ModelError, exchange: Exchange): Promise<Verdict> {
  const { session, remedies } = exchange;
  const remedyFor = (turns: number): string => `without ${turns} earlier turns`;
  const turns = SUSPECT_TURNS.find((count) => !remedies.includes(remedyFor(count)));
  const suspects = turns ? turnsBeforeRefusals(exchange, turns) : [];
  if (turns && suspects.length > 0) return tryWithout(suspects, remedyFor(turns));

  const entries = unansweredItems(session.branch).map(({ entry }) => entry);
  if (entries.length === 0) return { error: refusal };
  await session.commit({ append: [withholdEntry(entries, PLACEHOLDER)] });
  const advice = turns ? '' : ' If harmless messages are declined too, start afresh with /new.';
  return {
    error: new ModelError(
      'refused',
      `${refusal.message} The message is saved, and left out of the conversation.${advice}`,
    ),
  };
}

function isLarge(message: Message): boolean {
  const hasImage =
    message.role === 'user' && Array.isArray(message.content) && message.content.some(({ type }) => type === 'image');
  return hasImage || textOf(message).length > LARGE_MESSAGE_CHARS;
}

/** A message that the provider rejected, for a limit on one field, would have the next one rejected too. */
export function tryWithoutUnanswered({ session, remedies }: Exchange): Verdict | undefined {
  const suspects = unansweredItems(session.branch)
    .slice(0, -1)
    .filter(({ message }) => message.role === 'user' && isLarge(message));
  return suspects.length > 0 && !remedies.includes(WITHOUT_UNANSWERED)
    ? tryWithout(suspects, WITHOUT_UNANSWERED)
    : undefined;
}
