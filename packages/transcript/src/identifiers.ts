import type { Message } from '@threadkeep/sdk';
import { hideCredentials } from './credentials.js';
import { textOf, toolCalls } from './messages.js';

const MAX_LENGTH = 200;
/** A URL, or a run of the characters that identifiers are made of. A comma joins only groups of digits. */
const CANDIDATE = /https?:\/\/[^\s"'`<>()[\]{}\\|^]+|[#$€£~.]?\/?[\w@](?:[\w./@:+%-]|(?<=\d),(?=\d{3}\b))*/g;
const SHAPES = [
  /^https?:\/\/./,
  // Paths and file names.
  /^[~.]*\/[\w.@-]+\/|\/.*\/|^\.\/\w/,
  /\w\.[A-Za-z][A-Za-z\d]{0,4}(?::\d+)*$/,
  /\w@\w.*\./,
  // Ids, hashes, dates, versions and quantities.
  /\d.*\d.*\d|\d[.:/-]\d|^[#$€£]\d|\d[A-Za-z%]|[A-Za-z][-_]?\d/,
];
const ABBREVIATION = /^(?:e\.g|i\.e|a\.m|p\.m|\d(?:st|nd|rd|th))$/i;

/** The exact identifiers in a text, in order and with repeats: URLs, paths, file names, ids, dates, versions, quantities. */
export function findIdentifiers(text: string): string[] {
  const found: string[] = [];
  for (const [candidate] of hideCredentials(text).matchAll(CANDIDATE)) {
    if (candidate.length > MAX_LENGTH) continue;
    const word = candidate.replace(/[.,:;!?*@+/-]+$/, '');
    if (word.length > 2 && !ABBREVIATION.test(word) && SHAPES.some((shape) => shape.test(word))) found.push(word);
  }
  return found;
}

function leaves(value: unknown, name = ''): string[] {
  if (typeof value === 'object' && value) return Object.entries(value).flatMap(([key, item]) => leaves(item, key));
  // The name goes along so that a value called "password" is known for one.
  return typeof value === 'string' || typeof value === 'number' ? [`${/^\d+$/.test(name) ? '' : name}= ${value}`] : [];
}

/** A message's text, and the values of its tool arguments. */
export function searchableText(message: Message): string {
  return [textOf(message), ...toolCalls(message).flatMap((call) => leaves(call.arguments))].join('\n');
}
