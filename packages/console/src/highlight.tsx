import { createContext, h, type JSX } from 'preact';
import { useContext } from 'preact/hooks';

const SPACED_SCRIPTS = '\\p{Script=Latin}\\p{Script=Cyrillic}\\p{Script=Greek}';
/** A search also finds other forms of a word, which mostly differ in their last letters. */
const ENDING = /(?<=^\p{L}{4,})\p{L}{1,2}$/u;

/** What was searched for, for the texts below. */
export const SearchedFor = createContext<string | undefined>(undefined);

function patternOf(query: string | undefined): RegExp | undefined {
  const words = query?.match(/[\p{L}\p{N}\p{M}]+/gu)?.toSorted((a, b) => b.length - a.length);
  if (!words) return undefined;
  const stems = words.map((word) => (word.length < 4 ? word : `${word.replace(ENDING, '')}[${SPACED_SCRIPTS}]*`));
  return new RegExp(`((?<![${SPACED_SCRIPTS}])(?:${stems.join('|')})(?![${SPACED_SCRIPTS}]))`, 'iu');
}

/** Plain text, with the words of a search marked. With `tag`, it is in such an element. */
export function Text({ children: text, tag }: { children: string; tag?: 'pre' | 'code' }): JSX.Element {
  const pattern = patternOf(useContext(SearchedFor));
  const parts = pattern ? text.split(pattern) : [text];
  const marked = parts.map((part, place) => (place % 2 === 1 ? <mark key={place}>{part}</mark> : part));
  return tag ? h(tag, null, marked) : <>{marked}</>;
}
