import { createRequire } from 'node:module';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { boot } from '../support/kernel.js';

const tiktoken = createRequire(createRequire(import.meta.url).resolve('@threadkeep/tokenizer'))('./o200k.cjs');
const PARTS = [...' \n\r\t\u0085\u00a0\u2003\ufeff./!7潮😀\u0301\ud83d', ' ', '  ', "'s", 'The', 'tide', '2027'];

test('a short text counts as it does for tiktoken, whichever of its words were seen before', async () => {
  const tokenizer = (await boot()).kernel.use('tokenizer');
  const texts = fc.string({ unit: fc.constantFrom(...PARTS), maxLength: 40, size: 'max' });
  fc.assert(
    fc.property(texts, (text) => void expect(tokenizer.countText(text)).toBe(tiktoken.encode_ordinary(text).length)),
    { seed: 1, numRuns: 2000 },
  );
});
