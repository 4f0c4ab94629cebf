import { createRequire } from 'node:module';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { boot } from '../support/kernel.js';

const fromPlugin = createRequire(createRequire(import.meta.url).resolve('@threadkeep/tokenizer'));
const tiktoken = fromPlugin('tiktoken').get_encoding('o200k_base');
const PARTS = [...' \n\r\t\u0085\u00a0\u2003\ufeff./!7潮😀\u0301\ud83d', ' ', '  ', "'s", 'The', 'tide', '2027'];

const fromParts = fc.constantFrom(...PARTS);
const fromCases = fc.constantFrom(..."'''sStTrReEvVmMlLdDſKǅʰªÉß٣Ⅷ½\v\f\x1c\x80\x81", '\u0301', ' ');
const fromTokens = fc.nat(199_997).map((rank) => Buffer.from(tiktoken.decode_single_token_bytes(rank)).toString());
const fromUnicode = fc.oneof(fc.nat(0x1ffff), fc.nat(0x10ffff)).map((code) => String.fromCodePoint(code));

test.each([
  ['spaces and signs', fromParts],
  ['contractions and letters of every case', fromCases],
  ['the vocabulary’s tokens', fromTokens],
  ['any characters', fc.oneof(fromUnicode, fromParts, fromCases)],
])('a short text of %s counts as it does for tiktoken, whichever of its words were seen before', async (_, unit) => {
  const tokenizer = (await boot()).kernel.use('tokenizer');
  const texts = fc.string({ unit, maxLength: 40, size: 'max' }).filter((text) => text.length <= 512);
  fc.assert(
    fc.property(texts, (text) => void expect(tokenizer.countText(text)).toBe(tiktoken.encode_ordinary(text).length)),
    { seed: 1, numRuns: 2000 },
  );
});
