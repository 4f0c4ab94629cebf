const isLowSurrogate = (code: number): boolean => code >= 0xdc00 && code <= 0xdfff;

/** Like `slice`, but never between the halves of a surrogate pair, which some APIs reject. */
export function sliceText(text: string, start: number, end: number = text.length): string {
  const align = (index: number): number => (index > 0 && isLowSurrogate(text.charCodeAt(index)) ? index - 1 : index);
  return text.slice(align(start), align(end));
}

/** The start and end of a long text, `chars` characters in all, around a mark that says what is missing. */
export function excerpt(text: string, chars: number, mark: string = ' […] '): string {
  if (text.length <= chars) return text;
  const tail = Math.floor(chars / 3);
  return `${sliceText(text, 0, chars - tail)}${mark}${sliceText(text, text.length - tail)}`;
}

/** The longest start of `text` that has at most `maxTokens`. */
export function fittingPrefix(text: string, maxTokens: number, countTokens: (text: string) => number): string {
  // Guessing from the density so far costs a few counts of the prefix, and none of a huge rest.
  let prefix = sliceText(text, 0, Math.max(0, maxTokens) * 8);
  for (let tokens = countTokens(prefix); prefix && tokens > maxTokens; tokens = countTokens(prefix)) {
    prefix = sliceText(prefix, 0, Math.floor((prefix.length * maxTokens * 0.98) / tokens));
  }
  return prefix;
}
