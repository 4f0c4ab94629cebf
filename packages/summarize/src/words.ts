/** Words, less the short Latin ones that all texts share. Scripts without spaces give pairs of characters. */
export function wordsOf(text: string): Set<string> {
  const words =
    text
      .toLowerCase()
      .match(/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}]{2}|[\p{L}\p{M}\p{N}]+/gu) ?? [];
  return new Set(words.filter((word) => !/^[a-z]{1,3}$/.test(word)));
}

/** How a model speaks of a conversation, in words that the conversation need not have. */
const REPORTING =
  /^(?:user|users|assistant|wants|asked|asks|said|says|likes|prefers|their|they|them|that|with|have|will)$/;
/** Enough of a word to know it under another ending. */
const STEM_CHARS = 5;
const SUPPORTED_SHARE = 2 / 3;

/** The statements that are made mostly of the source's words. A weak model invents the others. */
export function supportedBy(source: string, statements: readonly string[]): string[] {
  const said = source.toLowerCase();
  const isSaid = (word: string): boolean => said.includes(/\d/.test(word) ? word : word.slice(0, STEM_CHARS));
  return statements.filter((statement) => {
    const words = [...wordsOf(statement)].filter((word) => !REPORTING.test(word));
    const unsaid = words.filter((word) => !isSaid(word));
    const hasInventedNumber = unsaid.some((word) => /\d/.test(word));
    return words.length > 0 && !hasInventedNumber && unsaid.length <= words.length * (1 - SUPPORTED_SHARE);
  });
}
