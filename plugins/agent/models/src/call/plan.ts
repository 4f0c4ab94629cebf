// What one attempt sends, and what the next one goes without when the server refuses it.
import { createHash } from 'node:crypto';
import type { AnswerSettings, AssistantMessage, Blame, Message, ModelRequest } from '@threadkeep/sdk';
import { blocksOf, imagesOf, textBlock, toolCalls } from '@threadkeep/transcript';
import { type Adapter, isFromModel } from '../apis/adapter.js';
import type { Params, Sampling, Target } from '../config/target.js';
import type { Feature, Quirks } from '../learned/store.js';
import { neededSettings, withoutOverridden } from './answer-settings.js';
import type { Failure } from './failure.js';
import { clampLevel, effortName, type Level, LEVELS, parseLevel } from './limits.js';

const LONGEST_CACHE_KEY = 64;

/** What one attempt sends: the request and the config, less what the model does not take. */
export interface Plan {
  request: ModelRequest;
  /** Bounds the thinking and the answer together. */
  cap?: number;
  /** What a thinking budget follows from, whatever this request's own cap is. */
  steadyCap: number;
  /** One that the model takes. Absent, the model does as it does by default. */
  level?: Level;
  /** No thinking is wanted, though `level` may be the lowest that there is. */
  wantsNoThinking: boolean;
  /** Absent when nothing is to be cached. */
  cache?: { key: string; isLong: boolean };
  /** The config's, which may be left out. */
  sampling: Sampling;
  /** The caller's, which may not. */
  settings: AnswerSettings;
  /** What the server has refused. */
  refused: ReadonlySet<Feature>;
}

interface Given extends Pick<Plan, 'cap' | 'steadyCap'> {
  target: Target;
  adapter: Adapter;
  params: Params;
  quirks: Quirks;
}

function wantedLevel(request: ModelRequest, { target, adapter, quirks }: Given): Level | undefined {
  if (quirks.refused.has('responses') && request.tools.length > 0) return 'off';
  const level = parseLevel(request.thinkingLevel);
  // A listed model is asked to think only if its entry says that it can.
  if (level !== 'off') return !target.entry || target.entry.reasoning ? level : undefined;
  if (quirks.refused.has('thinking off')) return undefined;
  if (!adapter.guessesThinkingOff || quirks.thinks) return level;
  const hasThought = request.messages.some(
    (message) =>
      message.role === 'assistant' &&
      isFromModel(message, target) &&
      message.content.some((block) => block.type === 'thinking'),
  );
  return hasThought ? level : undefined;
}

/** Fewer pauses than this say too little of a conversation's pace. */
const PAUSES = { least: 8, most: 20 };

/** Where a write costs extra, a conversation whose requests mostly come after the cache has expired is cheaper without. */
function cachePays({ messages }: ModelRequest, { traits }: Target): boolean {
  const { readPrice, writePrice, ttlMs = 5 * 60_000 } = traits.cache;
  if (writePrice <= 1 || messages.at(-1)?.role === 'toolResult') return true;
  const pauses = messages
    .flatMap(({ timestamp }, index) => {
      const before = messages[index - 1];
      return before?.role === 'assistant' ? timestamp - before.timestamp : [];
    })
    .slice(-PAUSES.most);
  const hits = pauses.filter((ms) => !(ms >= ttlMs)).length / pauses.length;
  return pauses.length < PAUSES.least || hits * readPrice + (1 - hits) * writePrice <= 1;
}

function cacheFor(request: ModelRequest, { target, params, quirks }: Given): Plan['cache'] {
  const { cache } = request;
  if (!cache || params.cacheRetention === 'none') return undefined;
  if (!params.cacheRetention && !cachePays(request, target)) return undefined;
  return {
    key: cache.key.length > LONGEST_CACHE_KEY ? createHash('sha256').update(cache.key).digest('hex') : cache.key,
    isLong: params.cacheRetention === 'long' && !quirks.refused.has('long cache'),
  };
}

export function planCall(asked: ModelRequest, given: Given): Plan {
  const { target, adapter, params, cap, steadyCap } = given;
  const { refused } = given.quirks;
  const canSee = !refused.has('images') && (target.entry?.input?.includes('image') ?? true);
  let request = canSee ? asked : withoutImages(asked);
  if (refused.has('tools')) request = withoutTools(request);
  if (refused.has('stored reasoning')) request = withoutReasoning(request);
  const wanted = wantedLevel(request, given);
  const levels = adapter.levels.filter((level) => !refused.has(`thinking level ${level}`));
  const sampling = Object.entries(withoutOverridden(params.sampling, request));
  return {
    request,
    cap,
    steadyCap,
    level: wanted && clampLevel(wanted, levels),
    wantsNoThinking: wanted === 'off',
    cache: cacheFor(request, given),
    sampling: Object.fromEntries(sampling.filter(([name]) => !refused.has(name as Feature))),
    settings: neededSettings(request),
    refused,
  };
}

/** Of two that a model does not take together, the later one stays. */
const SAMPLING: Record<keyof Sampling, Blame> = {
  topP: 'top_p',
  topK: 'top_k',
  temperature: 'temperature',
  frequencyPenalty: 'frequency_penalty',
  presencePenalty: 'presence_penalty',
  seed: 'seed',
  stopSequences: 'stop',
};

function refusedLevels({ message, details: { blames = [] } }: Failure, { level, wantsNoThinking }: Plan): Feature[] {
  if (!level || !blames.includes('thinking level')) return [];
  const words = message.toLowerCase();
  const named = LEVELS.filter((other) => new RegExp(`(?<![\\w-])${effortName(other)}\\b`).test(words));
  const allowed = named.filter((other) => other !== level);
  if (allowed.length > 0) {
    return LEVELS.filter((other) => !allowed.includes(other)).map((other) => `thinking level ${other}` as const);
  }
  if (named.length > 0 || blames.includes('thinking off')) return [`thinking level ${level}`];
  // The setting itself is refused, at any level.
  return wantsNoThinking ? ['thinking off'] : LEVELS.slice(1).map((other) => `thinking level ${other}` as const);
}

/** The possible causes that an error names, the likeliest first. */
function* namedIn(failure: Failure, plan: Plan): Generator<Feature[]> {
  const { request, sampling, refused } = plan;
  const { status, blames = [] } = failure.details;
  if (blames.includes('chat completions')) yield ['chat completions'];
  if (refused.has('chat completions') && (status === 404 || status === 405)) yield ['responses'];
  if (blames.includes('missing reasoning')) yield ['answers without reasoning_content'];
  else if (blames.includes('reasoning_content')) yield ['reasoning_content'];
  // As after a change of account. Claude's signatures fail for one conversation at a time, and hygiene repairs those.
  if (blames.includes('encrypted reasoning')) yield ['stored reasoning'];
  if (blames.includes('tools') && !blames.includes('reasoning_effort')) yield ['tools'];
  if (blames.includes('vision') && request.messages.some(hasImages)) yield ['images'];
  if (blames.includes('max_tokens')) yield ['max_tokens'];
  if (blames.includes('prompt_cache_retention') && plan.cache?.isLong) yield ['long cache'];
  if (blames.includes('prompt_cache_key')) yield ['cache fields'];
  if (blames.includes('chat_template_kwargs') && plan.wantsNoThinking) yield ['chat_template_kwargs'];
  for (const [name, blame] of Object.entries(SAMPLING) as [keyof Sampling, Blame][]) {
    if (name in sampling && blames.includes(blame)) yield [name];
  }
  yield refusedLevels(failure, plan);
}

/**
 * What to leave out of the next attempt; nothing if that cannot help. `guesses` were sent without knowing that
 * the server takes them, and go when it refuses the request without saying why.
 */
export function unsupportedIn(failure: Failure, plan: Plan, guesses: readonly Feature[]): Feature[] {
  // llama.cpp refuses with status 500.
  if (failure.kind !== 'invalid_request' && failure.kind !== 'overloaded') return [];
  const isNew = (feature: Feature): boolean => !plan.refused.has(feature);
  for (const features of namedIn(failure, plan)) {
    if (features.some(isNew)) return features.filter(isNew);
  }
  return failure.kind === 'invalid_request' ? guesses.filter(isNew) : [];
}

const NO_IMAGE = textBlock('[An image is left out here, since this model cannot see.]');

const hasImages = (message: Message): boolean => imagesOf(message).length > 0;

function withoutImages(request: ModelRequest): ModelRequest {
  const messages = request.messages.map((message) => {
    if (!hasImages(message)) return message;
    return {
      ...message,
      content: blocksOf(message).map((block) => (block.type === 'image' ? NO_IMAGE : block)),
    } as Message;
  });
  return { ...request, messages };
}

function withoutReasoning(request: ModelRequest): ModelRequest {
  const messages = request.messages.map((message): Message => {
    if (message.role !== 'assistant') return message;
    const content = message.content.flatMap((block): AssistantMessage['content'] => {
      if (block.type === 'thinking' || block.type === 'providerTool') return [];
      return [block.type === 'text' ? textBlock(block.text) : { ...block, thoughtSignature: undefined }];
    });
    return { ...message, content };
  });
  return { ...request, messages };
}

function callsAsText(messages: readonly Message[]): Message[] {
  const plain: Message[] = [];
  for (const [index, message] of messages.entries()) {
    if (message.role === 'toolResult') {
      const content = [
        textBlock(`[The tool ${message.toolName} ${message.isError ? 'failed' : 'returned'}:]`),
        ...message.content,
      ];
      // Chat templates want the roles to alternate, so the results of one round make one message.
      const round = messages[index - 1]?.role === 'toolResult' ? plain.at(-1) : undefined;
      if (round?.role === 'user' && Array.isArray(round.content)) round.content.push(...content);
      else plain.push({ role: 'user', content, timestamp: message.timestamp });
    } else if (message.role === 'assistant' && toolCalls(message).length > 0) {
      const content = message.content.map((block) =>
        block.type === 'toolCall'
          ? textBlock(`\n[Used the tool ${block.name}: ${JSON.stringify(block.arguments)}]`)
          : block,
      );
      plain.push({ ...message, content });
    } else plain.push(message);
  }
  return plain;
}

/** Offers no tools, and tells of earlier calls and their results in text. */
function withoutTools(request: ModelRequest): ModelRequest {
  const { messages, cache } = request;
  const boundary = Math.max(0, messages.length - (cache?.uncachedMessages ?? 0));
  const uncached = callsAsText(messages.slice(boundary));
  return {
    ...request,
    tools: [],
    messages: [...callsAsText(messages.slice(0, boundary)), ...uncached],
    cache: cache && { ...cache, uncachedMessages: uncached.length },
  };
}
