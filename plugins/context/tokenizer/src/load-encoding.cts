/** CommonJS, because a plain `require` is the only lazy, synchronous import that a user's bundler follows. */
function loadEncoding(): { encode_ordinary(text: string): { length: number } } {
  return require('./o200k.cjs');
}

export = loadEncoding;
