/** CommonJS, because a plain `require` is the only lazy, synchronous import that a user's bundler follows. */
function loadEncoding(): unknown {
  // The build writes this file.
  return require('./o200k.json');
}

export = loadEncoding;
