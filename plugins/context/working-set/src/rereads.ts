// Notices when the agent fetches again what was hidden, by whatever tool, so that it is not hidden a second time.
import { crc32 } from 'node:zlib';
import type { Message } from '@threadkeep/sdk';
import { wordsOf } from './names.js';
import type { ToolUse } from './roles.js';

const PRINT_SIZE = 6;
/** A shorter piece, such as a closing bracket, is in every file. */
const LEAST_PIECE_CHARS = 16;
const PIECE_END = /\n|\\n|[.,] /;

/** What a text is recognised by. It holds nothing of the text itself. */
export interface Fingerprint {
  /** The smallest hashes of its lines and sentences. A small edit, or other line numbers, change few of them. */
  hashes: readonly number[];
  /** The hash of its file's name, if its call tells that. */
  file?: number;
}

const known = new WeakMap<Message, Fingerprint>();

/** @param use The tool call that the message is a part of. */
export function fingerprintOf(message: Message, use: Pick<ToolUse, 'file'> | undefined): Fingerprint {
  const earlier = known.get(message);
  if (earlier) return earlier;
  const pieces = wordsOf(message)
    .split(PIECE_END)
    .map((piece) => piece.replace(/^[\s\d:|→]+/, ''));
  const all = new Set(pieces.filter(({ length }) => length >= LEAST_PIECE_CHARS).map((piece) => crc32(piece)));
  const hashes = Array.from(Uint32Array.from(all).sort().subarray(0, PRINT_SIZE));
  const print = use?.file ? { hashes, file: crc32(use.file) } : { hashes };
  known.set(message, print);
  return print;
}

/** Whether two texts are mostly the same. Two files never are, since the one line that differs may be what matters. */
export function isAlike(one: Fingerprint, other: Fingerprint): boolean {
  if (one.file && other.file && one.file !== other.file) return false;
  let shared = 0;
  for (const hash of one.hashes) if (other.hashes.includes(hash)) shared++;
  return shared > Math.max(one.hashes.length, other.hashes.length) * 0.6;
}

/** A result that the agent has fetched again. */
export interface Pin {
  id: string;
  tokens: number;
  print: Fingerprint;
  /** The step up to which it stays whatever its size. */
  until: number;
  /** How often it has been fetched again. */
  times: number;
}

/** Keeping a result for about this many steps costs what fetching it once more would. */
export const LEASE_STEPS = 10;
const MOST_PINS = 16;
/** The newest pins have no term, nor have those that were fetched with them and take no more than `each` of the budget: they are the work in hand. */
const LASTING = { pins: 2, withinSteps: 5, each: 0.3 };
/** Shares of the budget. What has been fetched twice stays for good if it is this small, each and together. */
const SMALL = { each: 0.15, together: 0.6 };

/** The pins with one more. What is fetched yet again was let go too soon, so each time it stays longer. */
export function withPin(pins: readonly Pin[], added: Pick<Pin, 'id' | 'tokens' | 'print'>, step: number): Pin[] {
  const earlier = pins.findLast(({ print }) => isAlike(print, added.print));
  const times = (earlier?.times ?? 0) + 1;
  const until = step + LEASE_STEPS * times;
  return [...pins.filter((pin) => pin !== earlier), { ...added, times, until }].slice(-MOST_PINS);
}

const fetchedAt = ({ until, times }: Pin): number => until - LEASE_STEPS * times;

/** The ids of the pins that stay, the newest first. Together they never take more than `limit`. */
export function stayingPins(pins: readonly Pin[], step: number, budgetTokens: number, limit: number): Set<string> {
  const staying = new Set<string>();
  let total = 0;
  const latest = Math.max(...pins.map(fetchedAt));
  for (const pin of pins.toReversed()) {
    const { id, tokens, until, times } = pin;
    const isWithLatest = latest - fetchedAt(pin) <= LASTING.withinSteps && tokens <= budgetTokens * LASTING.each;
    const isInHand = staying.size < LASTING.pins || isWithLatest;
    const isSmall = tokens <= budgetTokens * SMALL.each && total + tokens <= budgetTokens * SMALL.together;
    const isWanted = step <= until || isInHand || (times > 1 && isSmall);
    if (!isWanted || total + tokens > limit) continue;
    total += tokens;
    staying.add(id);
  }
  return staying;
}
