// Writes dist/o200k.json from tiktoken: its vocabulary, and the characters that its patterns put in each class.
import { writeFileSync } from 'node:fs';
import { get_encoding as getEncoding, Tiktoken } from 'tiktoken';
import { STAND_INS } from '../dist/encoding.js';
import { packVocabulary } from '../dist/vocabulary.js';

const o200k = getEncoding('o200k_base');
const tokens = Array.from(o200k.token_byte_values(), (_, rank) => o200k.decode_single_token_bytes(rank));

let characters = '';
for (let code = 0x80; code <= 0x10ffff; code++)
  if (code < 0xd800 || code > 0xdfff) characters += String.fromCodePoint(code);

const singleBytes = Array.from({ length: 256 }, (_, byte) => `${Buffer.of(byte).toString('base64')} ${byte}`);

/** @type {import('../dist/encoding.js').EncodingTables['classes']} */
const classes = [];
for (const [pattern, standIn] of Object.entries(STAND_INS)) {
  // An encoder skips what its pattern does not match, and the tokens of this one are the bytes of the rest.
  const matched = new Tiktoken(singleBytes.join('\n'), {}, pattern).encode_ordinary(characters);
  for (const character of Buffer.from(matched).toString()) {
    const code = Number(character.codePointAt(0));
    const last = classes.at(-1);
    if (last?.[0] === standIn && last[2] === code) last[2]++;
    else classes.push([standIn, code, code + 1]);
  }
}

writeFileSync('dist/o200k.json', JSON.stringify({ vocabulary: packVocabulary(tokens).toString('base64'), classes }));
