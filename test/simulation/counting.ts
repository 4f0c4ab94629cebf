import { createRequire } from 'node:module';

const fromTokenizer = createRequire(createRequire(import.meta.url).resolve('@threadkeep/tokenizer'));

/**
 * Has tiktoken remember the size of each word, since counting is otherwise nearly half of a run.
 * The counts stay the same: no token spans the space before a word. Returns the undo.
 */
export function rememberWordSizes() {
  const { prototype } = fromTokenizer('tiktoken/lite').Tiktoken;
  const encode = prototype.encode_ordinary;
  const sizes = new Map();
  prototype.encode_ordinary = function (text) {
    if (sizes.size > 200_000) sizes.clear();
    let length = 0;
    for (const word of text.split(/(?<=\S)(?= )/))
      length += sizes.get(word) ?? sizes.set(word, encode.call(this, word).length).get(word);
    return { length };
  };
  return () => void (prototype.encode_ordinary = encode);
}
