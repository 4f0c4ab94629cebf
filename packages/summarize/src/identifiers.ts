import type { Message } from '@threadkeep/sdk';
import { providerToolLines, textOf, toolCalls } from '@threadkeep/transcript';
import { hideCredentials } from './credentials.js';

const MAX_LENGTH = 200;
/** A URL, or a run of the characters that identifiers are made of. A comma joins only groups of digits. */
const CANDIDATE =
  /https?:\/\/[^\s"'`<>()[\]{}\\|^]+|(?:[#$€£]|(?:~|\.\.?)?(?:\/\.\.){0,8}\/\.?|\.)?[\w@](?:[\w./@:+%-]|(?<=\d),(?=\d{3}\b))*/g;
const SHAPES = [
  /^https?:\/\/./,
  // Paths and file names.
  /^[~.]*\/[\w.@-]+\/|\/.*\/|^\.\/\w/,
  /\w\.[A-Za-z][A-Za-z\d]{0,4}(?::\d+)*$/,
  /\w@\w.*\./,
  // Ids, hashes, dates, versions and quantities.
  /\d.*\d.*\d|\d[.:/-]\d|^[#$€£]\d|\d[A-Za-z%]|[A-Za-z][-_]?\d/,
];
/** The mark of a mentioned file, and what `grep` and stack traces put after a file's name or a line number. */
const DECORATION = /^@(?=.*\.[a-z]+$)|(\.[a-z]{1,4}(?=:\d+(?::|$))|^\d+(?=:[a-z]{3})):.*/g;
const ABBREVIATION = /^(?:e\.g|i\.e|a\.m|p\.m|\d(?:st|nd|rd|th))$/i;

/** The exact identifiers in a text, in order and with repeats: URLs, paths, file names, ids, dates, versions, quantities. */
export function findIdentifiers(text: string): string[] {
  const found: string[] = [];
  for (const [candidate] of hideCredentials(text).matchAll(CANDIDATE)) {
    if (candidate.length > MAX_LENGTH) continue;
    const word = candidate
      .replace(candidate.includes('://') ? /[.,:;!?*]+$/ : /[.,:;!?*@+/-]+$/, '')
      .replace(DECORATION, '$1');
    if (
      (word.length > 2 || /^[$€£]\d/.test(word)) &&
      !ABBREVIATION.test(word) &&
      SHAPES.some((shape) => shape.test(word))
    )
      found.push(word);
  }
  return found;
}

const SUFFIXES = new Set(
  `ai app astro bash bat bin c cc cfg cjs co com conf cpp cs css csv dart db de dev doc docx edu env ex fr gif go gov gz h hpp htm html ics ini io ipynb jar java jp jpeg jpg js
  json json5 jsonl jsx kr kt less lock log lua md mdx mjs mp3 mp4 net org pdf pem php png pptx proto ps1 py r rb rs rst scss sh sql svelte svg swift tar tex tf tgz toml ts tsv tsx txt
  uk vn vue wasm wav webp xls xlsx xml yaml yml zig zip zsh`.split(/\s+/),
);

const LOG_TIME = /T\d\d:\d\d:\d\d(?:\.\d+)?Z$/;

/** How likely its shape makes it that an identifier is needed again, from 0 to 1. */
export function reuseLikelihood(identifier: string): number {
  if (/[/@]/.test(identifier)) return 1;
  const suffix = /\.([a-z][a-z\d]*)(?::\d+)?$/i.exec(identifier)?.[1];
  // `event.type` is code, not a file or a host.
  if (suffix) return SUFFIXES.has(suffix.toLowerCase()) ? 1 : 0.02;
  if (LOG_TIME.test(identifier)) return 0.05;
  // Line numbers, counts, timings and colours.
  return /^~?\d{1,4}(?:[-:]\d{1,4})?$|^[\d.]+(?:m?s|px|r?em)$|^#[\da-f]{6}$/i.test(identifier) &&
    !/^\d\d?:\d\d$/.test(identifier)
    ? 0.05
    : 0.5;
}

/** Each value in a tool call's arguments, unescaped, after its name. */
export function argumentLines(value: unknown, name: string = ''): string[] {
  if (typeof value === 'object' && value)
    return Object.entries(value).flatMap(([key, item]) => argumentLines(item, key));
  // The name goes along so that a value called "password" is known for one.
  return typeof value === 'string' || typeof value === 'number' ? [`${/^\d+$/.test(name) ? '' : name}= ${value}`] : [];
}

/** A message's text, and the values of its tool arguments. */
export function searchableText(message: Message): string {
  const calls = toolCalls(message).flatMap((call) => argumentLines(call.arguments));
  return [textOf(message), ...providerToolLines(message), ...calls].join('\n');
}
