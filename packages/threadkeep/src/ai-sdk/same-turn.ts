// Finds the stored turn that a page shows. A page may be behind: another tab has gone on, or the chat was erased.
// So a place in the list proves nothing, and only what was said does.
import type { JsonObject } from '@threadkeep/util';

/** A user's message or an answer. A stored one has an `id` once a page has been saved for it. */
export interface Shown {
  id?: string;
  parts: readonly JsonObject[];
}

type Stored = Shown & { role: 'user' | 'assistant' };

/** How many stored messages may lie between two turns of a page, such as other tabs' turns or added context. */
const MAX_BETWEEN = 50;

const textsIn = (parts: readonly JsonObject[]): string[] =>
  parts.flatMap(({ type, text }) => (type === 'text' && typeof text === 'string' && text.trim() ? text.trim() : []));

const urlsIn = (parts: readonly JsonObject[]): string[] => parts.flatMap(({ url }) => (url ? (url as string) : []));

/** An app may add to a message for the model. The SDK may have fetched a linked file, which is then stored by its bytes. */
function isWithin(shown: Shown, stored: Shown): boolean {
  const [texts, words, files] = [textsIn(shown.parts), textsIn(stored.parts).join(''), urlsIn(stored.parts)];
  if (texts.length > 0) return texts.every((text) => words.includes(text));
  return urlsIn(shown.parts).every((url) => (url.startsWith('data:') ? files.includes(url) : files.length > 0));
}

/** The index of this user's message, before `end`. */
export function findQuestion(stored: readonly Stored[], end: number, shown: Shown): number | undefined {
  let isLatest = true;
  for (let index = end - 1; index >= Math.max(0, end - MAX_BETWEEN); index--) {
    const each = stored[index];
    if (each?.role !== 'user') continue;
    // One that was saved under another id is this one only if the same words were sent again.
    const isRepeat = isLatest && isWithin(each, shown);
    if (isWithin(shown, each) && (each.id === undefined || each.id === shown.id || isRepeat)) return index;
    isLatest = false;
  }
  return undefined;
}

/** An app may show more or less than the model said. The start of an answer that was stopped proves nothing. */
function sharesAnything(shown: Shown, stored: Shown): boolean {
  const calls = new Set(shown.parts.flatMap(({ toolCallId }) => toolCallId ?? []));
  if (stored.parts.some(({ toolCallId }) => toolCallId && calls.has(toolCallId))) return true;
  const [shownTexts, storedTexts] = [textsIn(shown.parts), textsIn(stored.parts)];
  const ended = shown.parts.filter(({ state }) => state !== 'streaming');
  if (shownTexts.length === 0) return calls.size === 0 && ended.some(({ type }) => type !== 'step-start');
  const [shownWords, storedWords] = [shownTexts.join(''), storedTexts.join('')];
  return (
    storedTexts.some((text) => shownWords.includes(text)) || textsIn(ended).some((text) => storedWords.includes(text))
  );
}

/** The indexes of this answer, in the first run of answers after `question`. Turns that overlap share one run. */
export function findAnswer(stored: readonly Stored[], question: number, end: number, shown: Shown): number[] {
  const found: number[] = [];
  let index = question + 1;
  while (index < end && stored[index]?.role === 'user') index++;
  for (let each = stored[index]; index < end && each?.role === 'assistant'; each = stored[++index]) {
    if (sharesAnything(shown, each)) found.push(index);
  }
  return found;
}
