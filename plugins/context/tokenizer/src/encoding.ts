// Counts as tiktoken's o200k_base does, from tables that the build takes from it. tiktoken itself needs half a second
// and 70 MB before its first count.
import { Vocabulary } from './vocabulary.js';

/**
 * A character outside ASCII is matched by a stand-in for its class. The classes are tiktoken's, since those of
 * JavaScript change with the version of Node. The long s is an s to a pattern that ignores case.
 */
export const STAND_INS: Record<string, string> = {
  '[\\p{Lu}\\p{Lt}]': 'A',
  '\\p{Ll}': 'a',
  '[\\p{Lm}\\p{Lo}]': '\x80',
  '\\p{M}': '\x81',
  '\\p{N}': '0',
  '\\s': '\t',
  '\u017f': 's',
};
const OTHER = '!';

const LEAD = '[^\\r\\nA-Za-z\\x800-9]?';
const UPPER = '[A-Z\\x80\\x81]';
const LOWER = '[a-z\\x80\\x81]';
const CONTRACTION = "(?:'(?:[sStTmMdD]|[rRvV][eE]|[lL][lL]))?";
/** The pieces of o200k_base, in stand-ins. No token spans two pieces. */
const PIECE = new RegExp(
  [
    `${LEAD}${UPPER}*${LOWER}+${CONTRACTION}`,
    `${LEAD}${UPPER}+${LOWER}*${CONTRACTION}`,
    '[0-9]{1,3}',
    ' ?[^\\sA-Za-z\\x800-9]+[\\r\\n/]*',
    '\\s*[\\r\\n]+',
    '\\s+(?!\\S)',
    '\\s+',
  ].join('|'),
  'g',
);

const CODE_POINTS = 0x110000;

/** What the build writes to o200k.json. */
export interface EncodingTables {
  /** From `packVocabulary`, in base64. */
  vocabulary: string;
  /** Runs of code points outside ASCII. `end` is the first one after the run. */
  classes: [standIn: string, start: number, end: number][];
}

/** The number of bytes of the UTF-8 character that starts with this one. */
const widthOf = (lead: number): number => (lead < 0x80 ? 1 : Math.clz32(~lead << 24));

/** Gives the function that counts a text's tokens. */
export function createCounter({ vocabulary: packed, classes }: EncodingTables): (text: string) => number {
  const vocabulary = new Vocabulary(Buffer.from(packed, 'base64'));
  const standIns = new Uint8Array(CODE_POINTS).fill(OTHER.charCodeAt(0));
  for (let code = 0; code < 0x80; code++) standIns[code] = code;
  for (const run of classes) standIns.fill(run[0].charCodeAt(0), run[1], run[2]);

  function inStandIns(text: string): string {
    let shape = '';
    for (const character of text) shape += String.fromCharCode(standIns[character.codePointAt(0) as number] as number);
    return shape;
  }

  return (text) => {
    const bytes = Buffer.from(text);
    const isAscii = bytes.length === text.length;
    let tokens = 0;
    let end = 0;
    for (const piece of (isAscii ? text : inStandIns(text)).match(PIECE) ?? []) {
      const start = end;
      for (let left = piece.length; left > 0; left--) end += widthOf(bytes[end] as number);
      tokens += vocabulary.count(bytes, start, end);
    }
    return tokens;
  };
}
