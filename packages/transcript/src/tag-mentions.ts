// Signs that a tag is being talked about. Each takes the text before the tag and the text after it.

const FENCE = /^ *(```|~~~)/gm;
const BACKTICKS = /`+/g;

const isOdd = (text: string, mark: RegExp): boolean => (text.match(mark)?.length ?? 0) % 2 === 1;
const lastLine = (text: string): string => text.slice(text.lastIndexOf('\n') + 1);

/** Code counts only if it is closed after the tag, since reasoning leaves backticks and fences open. */
export function isInCodeOrQuotes(before: string, after: string): boolean {
  const [restOfLine = ''] = after.split('\n', 1);
  if (/["'“‘«(*]/.test(before.slice(-1)) && /^["'”’»)*]/.test(after)) return true;
  if (isOdd(lastLine(before), BACKTICKS) && isOdd(restOfLine, BACKTICKS)) return true;
  return isOdd(before, FENCE) && isOdd(after, FENCE);
}

/** A sentence runs up to the tag, and no new one starts after it. */
export function isInSentence(before: string, after: string): boolean {
  return /[^\s.!?。] $/.test(before.slice(-2)) && /^($|[.,;:!?)，。]| $| [\p{Ll}\p{Lo}(<])/u.test(after);
}

/** The tag is set off as an example. Reasoning can end in these ways too, so this is weak evidence. */
export function isIntroduced(before: string, after: string): boolean {
  const lead = before.trimEnd().slice(-1);
  if (/[:：]/.test(lead) || /^( {4,}|\t+)$/.test(lastLine(before))) return true;
  return /[\p{L},]/u.test(lead) && /^\s+\p{Ll}/u.test(after);
}
