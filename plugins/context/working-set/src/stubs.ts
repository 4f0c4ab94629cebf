// The words that stand in for what is hidden.
import type { Message, Shape, View, ViewChange, ViewEntry } from '@threadkeep/sdk';
import { shortId } from '@threadkeep/transcript';
import { firstThatFit, namesOf, nameTokens } from './names.js';

/** The names in a stub may take this much of what it replaces. */
const NAMES_SHARE = 0.25;
const MOST_NAME_TOKENS = 2000;

export const isStub = ({ shape }: ViewEntry): boolean => shape.show === 'stub';

const namesBudget = (tokens: number): number => Math.min(MOST_NAME_TOKENS, tokens * NAMES_SHARE);

function stubFor({ id, message }: ViewEntry, readTool: string | undefined, names: readonly string[]): Shape {
  const what = message.role === 'toolResult' ? `This ${message.toolName} result is hidden.` : 'Hidden.';
  const open = readTool ? ` To see it: ${readTool} id "${shortId(id)}".` : '';
  const mentions = names.length > 0 ? ` Mentions: ${names.join(' ')}` : '';
  return { show: 'stub', text: `[${what}${open}${mentions}]`, inSummaries: true };
}

/** About the size of an entry behind its stub. Writing the stub takes far longer, and waits for the batch. */
export function stubTokens(entry: ViewEntry): number {
  const bare = entry.tokensAs(stubFor(entry, 'recall_read', []));
  const names = [...namesOf(entry.message).keys()].reduce((total, name) => total + nameTokens(name), 0);
  // About half of them are shown elsewhere.
  return bare + Math.min(names, namesBudget(entry.shownTokens - bare)) / 2;
}

/**
 * The stubs of one batch. Each names what nothing else in the request does, what was mentioned most first.
 * @param screened Each hidden message as the `prepareContext` taps leave it. A name could be what a tap removes.
 */
export function stubsFor(
  { entries, readTool }: View,
  hidden: readonly ViewEntry[],
  screened: readonly (Message | undefined)[],
): ViewChange[] {
  const leaving = new Map(hidden.map((entry, index) => [entry, screened[index]]));
  const visible = new Set(entries.flatMap((entry) => (leaving.has(entry) ? [] : [...namesOf(entry.shown).keys()])));
  const messagesWith = new Map<string, number>();
  for (const { message } of entries)
    for (const name of namesOf(message).keys()) messagesWith.set(name, (messagesWith.get(name) ?? 0) + 1);

  // The newest come first, since their stubs stay in the context longest.
  return entries
    .toReversed()
    .filter((entry) => leaving.has(entry))
    .map((entry) => {
      const message = leaving.get(entry);
      const own = message ? [...namesOf(message)].filter(([name]) => !visible.has(name)) : [];
      const weight = ([name, count]: [string, number]): number => (messagesWith.get(name) ?? 0) + Math.log2(count);
      const ranked = own.sort((a, b) => weight(b) - weight(a)).map(([name]) => name);
      const names = firstThatFit(ranked, namesBudget(entry.shownTokens), nameTokens);
      for (const name of names) visible.add(name);
      return { id: entry.id, ...stubFor(entry, readTool, names) };
    });
}
