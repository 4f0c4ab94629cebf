// A provider can come to reject a file that it once took: a link expires, or there are too many images. Left in the
// history, that file would fail every later request.
import { isBlamed } from '@threadkeep/formats';
import type { ModelError, View, ViewEntry, ViewPlan } from '@threadkeep/sdk';
import { filesOf, textOf } from '@threadkeep/transcript';

const ONE_IS_BAD = /invalid|corrupt|unsupported|could not|unable|too large|decod/i;
const TOO_MANY = /too (many|much)|at most|maximum (of|number)/i;

function hasFiles({ shown }: ViewEntry): boolean {
  if (shown.role === 'assistant' || !('content' in shown) || !Array.isArray(shown.content)) return false;
  return shown.content.some((block) => block.type === 'image' || block.file);
}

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
