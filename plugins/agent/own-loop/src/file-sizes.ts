// Nothing tells what a file takes of a window but the usage of a call that sent it. Until then its size is a guess.
import type { Branch, Message, ModelRequest, Tokenizer, Usage } from '@threadkeep/sdk';
import { filesOf, fileTokensOf, measureContext, outgoingItems, promptTokens } from '@threadkeep/transcript';

/** A guess must never be the reason for refusing a message as too large. */
const LARGEST_GUESS_SHARE = 1 / 4;
/** Providers count text a little differently from us, so a smaller difference says nothing about a file. */
const LEAST_CORRECTION = 200;
/** A small file's size is mostly a fixed charge, which must not be multiplied for a large one. */
const MOST_GROWTH = 4;

const firstGuess = (message: Message): number =>
  filesOf(message).reduce((sum, { file }) => sum + (file.tokens ?? 0), 0);

/** The size to store with a new message: its files' guess, off by as much as that of the last files was. */
export function guessFileTokens(message: Message, branch: Branch, contextWindow = Infinity): number | undefined {
  const guess = firstGuess(message);
  if (guess === 0) return undefined;
  const last = outgoingItems(branch).findLast((item) => firstGuess(item.message) > 0)?.message;
  const scaled = last ? fileTokensOf(last) * Math.min(guess / firstGuess(last), MOST_GROWTH) : guess;
  return Math.ceil(Math.min(scaled, contextWindow * LARGEST_GUESS_SHARE));
}

const isMeasured = (message: Message): boolean =>
  message.role === 'assistant' && promptTokens(message.usage) > 0 && !message.usage.isCostOnly;

/** The sizes, by entry id, of the files that no earlier usage has covered: what this one has beyond our count. */
export function measureFiles(
  { branch, request }: { branch: Branch; request: ModelRequest },
  usage: Partial<Usage> | undefined,
  tokenizer: Tokenizer,
): Record<string, number> | undefined {
  const reported = promptTokens(usage);
  if (reported === 0 || usage?.isCostOnly) return undefined;
  const context = outgoingItems(branch);
  const unmeasured = context.slice(context.findLastIndex(({ message }) => isMeasured(message)) + 1);
  const items = unmeasured.filter(({ message }) => fileTokensOf(message) > 0);
  if (items.length === 0) return undefined;

  const surplus = reported - measureContext(branch, request, tokenizer).tokens;
  // A usage that is not believed as the context's size teaches nothing.
  const isBelieved = measureContext(branch, request, tokenizer, { ...usage, output: 0 }).tokens === reported;
  if (Math.abs(surplus) < LEAST_CORRECTION || !isBelieved) return undefined;
  const guessed = items.reduce((sum, { message }) => sum + fileTokensOf(message), 0);
  const factor = Math.max(guessed + surplus, LEAST_CORRECTION) / guessed;
  return Object.fromEntries(items.map(({ entry, message }) => [entry.id, Math.ceil(fileTokensOf(message) * factor)]));
}
