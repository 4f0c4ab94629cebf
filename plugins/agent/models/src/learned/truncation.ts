import { type Message, modelName, type ModelRequest, type Tokenizer } from '@threadkeep/sdk';
import { countPrompt, type Prompt, promptTokens, textOf } from '@threadkeep/transcript';
import { Failure } from '../call/failure.js';
import { isSent } from '../call/prompt.js';
import { recent } from './store.js';

/** No server's window is taken to be smaller, so a prompt well below it was never cut. */
const SMALLEST_WINDOW = 2048;

/** One answered call to an OpenAI-compatible server. */
export interface Observation {
  request: ModelRequest;
  /** The prompt's size according to the server. */
  reported: number;
  isOllama: boolean;
  /** The window that we believed in. */
  window: number;
  windowIsGuess: boolean;
}

/** An earlier response of the same model, with the size that was reported for what came before it. */
interface Earlier {
  index: number;
  reported: number;
}

/**
 * Tokenizers differ most on text such as Chinese, where four characters to a token is far too few.
 * So the lower of that and our own count is a size that no honest server is much below.
 */
function lowCounter(tokenizer: Tokenizer): Tokenizer {
  return {
    countText: (text) => Math.min(tokenizer.countText(text), text.length / 4),
    countMessage: (message) => Math.min(tokenizer.countMessage(message), textOf(message).length / 4),
  };
}

function earlierResponses(messages: readonly Message[], name: string): Earlier[] {
  return messages.flatMap((message, index) => {
    const isOwn = message.role === 'assistant' && `${message.provider}/${message.model}` === name;
    return isOwn && promptTokens(message.usage) > 0 ? [{ index, reported: promptTokens(message.usage) }] : [];
  });
}

const slice = (prompt: Prompt, start: number, end?: number): Prompt => ({
  ...prompt,
  messages: prompt.messages.slice(start, end),
});
const since = (prompt: Prompt, start: number): Prompt => ({ ...slice(prompt, start), system: '', tools: [] });

/**
 * Proxies and mocks report constant, random or cache-less sizes. So any other server must first have
 * reported true, rising sizes in this conversation, and must now be stuck near the last of them.
 */
function hasHitCeiling(prompt: Prompt, reported: number, earlier: Earlier[], low: Tokenizer): boolean {
  const honest: number[] = [];
  let size = countPrompt(slice(prompt, 0, 0), low);
  let counted = 0;
  for (const response of earlier) {
    size += countPrompt(since(slice(prompt, 0, response.index), counted), low);
    counted = response.index;
    const isTrue = response.reported >= 0.9 * size && response.reported <= 3 * size;
    if (isTrue && response.reported > (honest.at(-1) ?? 0)) honest.push(response.reported);
  }
  const ceiling = honest.at(-1) ?? 0;
  const isStuck = reported >= Math.max(0.7 * ceiling, SMALLEST_WINDOW / 2) && reported <= 1.2 * ceiling;
  return honest.length >= 3 && isStuck && reported > 2 * countPrompt(since(prompt, counted), low);
}

/** A size far above our own count, or far above the last one and what followed it, is made up or adds up several calls. */
function isPossible(prompt: Prompt, name: string, reported: number, tokenizer: Tokenizer): boolean {
  const last = earlierResponses(prompt.messages, name).at(-1);
  const added = last ? { ...prompt, messages: prompt.messages.slice(last.index) } : prompt;
  const most = (tokens: number): number => 2.5 * tokens;
  return (
    reported <
    Math.min(most(countPrompt(prompt, tokenizer)), (last?.reported ?? 0) + most(countPrompt(added, tokenizer)))
  );
}

function otherServerCut(prompt: Prompt, name: string, reported: number, tokenizer: Tokenizer): boolean {
  const low = lowCounter(tokenizer);
  // Our cached count clears nearly every call, at no cost.
  if (reported >= 0.6 * countPrompt(prompt, tokenizer) || reported >= 0.6 * countPrompt(prompt, low)) return false;
  return hasHitCeiling(prompt, reported, earlierResponses(prompt.messages, name), low);
}

/**
 * The window lies between what was kept and what one more message would have made of it. Windows
 * tend to be powers of two, and the largest is taken: only too high a guess gets corrected later.
 */
function inferWindow(prompt: Prompt, { reported, window }: Observation, tokenizer: Tokenizer): number {
  // Ollama cuts a last message that is too long by itself to half the window.
  const isLastCut = countPrompt(slice(prompt, -1), lowCounter(tokenizer)) > 1.5 * reported;
  if (isLastCut) return Math.max(SMALLEST_WINDOW, 2 * reported);
  let size = countPrompt(slice(prompt, 0, 0), tokenizer);
  let largestNearCut = 0;
  for (const message of prompt.messages.toReversed()) {
    // Our count only roughly shows where the server cut, and least well when it kept little.
    if (size > 1.3 * reported + 256) break;
    const tokens = tokenizer.countMessage(message);
    size += tokens;
    if (size > 0.7 * reported) largestNearCut = Math.max(largestNearCut, tokens);
  }
  const highest = 1.05 * (reported + largestNearCut);
  // The window that we believed in explains the cut.
  if (window >= reported && window <= highest) return window;
  return Math.max(SMALLEST_WINDOW, reported, 2 ** Math.floor(Math.log2(highest)));
}

/** Notices servers that answer with status 200 after dropping a part of the conversation. */
export class TruncationWatch {
  /** Recent calls, by our count and the server's. Finding one again shows that its prompt is unchanged. */
  readonly #calls = recent<true>();

  /** An overflow `Failure` if the answer was not based on the whole prompt. */
  check(observation: Observation, tokenizer: Tokenizer): Failure | undefined {
    const { request, reported, isOllama, window, windowIsGuess } = observation;
    if (reported === 0) return undefined;
    const prompt = { ...request, messages: request.messages.filter(isSent) };
    const counted = countPrompt(prompt, tokenizer);
    // Ollama never reports more than it can take.
    const name = modelName(request.model);
    if (!isOllama && !windowIsGuess && reported > window && isPossible(prompt, name, reported, tokenizer))
      return new Failure('overflow', `it reported a prompt of ${reported} tokens for a window of ${window}`);
    const wasCut = (): boolean =>
      isOllama ? this.#ollamaCut(prompt, name, reported, tokenizer) : otherServerCut(prompt, name, reported, tokenizer);
    if (counted > 0.75 * SMALLEST_WINDOW && wasCut()) {
      return new Failure('overflow', `the server silently read only ${reported} of about ${counted} tokens`, {
        window: inferWindow(prompt, observation, tokenizer),
      });
    }
    if (isOllama) this.#calls.set(`${name} ${counted} ${reported}`, true);
    return undefined;
  }

  #ollamaCut(prompt: Prompt, name: string, reported: number, tokenizer: Tokenizer): boolean {
    const low = lowCounter(tokenizer);
    // The system prompt and the last message always stay, so a size below theirs is made up.
    if (reported < Math.min(SMALLEST_WINDOW, countPrompt(slice(prompt, -1), low)) / 2) return false;
    const share = reported / countPrompt(prompt, low);
    const previous = earlierResponses(prompt.messages, name).at(-1);
    if (!previous || reported >= previous.reported + countPrompt(since(prompt, previous.index), low) / 2) {
      return share < 0.7;
    }
    // The size failed to grow with the conversation. That is proof, unless compaction or pruning shortened it.
    const before = countPrompt(slice(prompt, 0, previous.index), tokenizer);
    return share < 0.9 || this.#calls.has(`${name} ${before} ${previous.reported}`);
  }
}
