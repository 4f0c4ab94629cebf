// Reads from a server's error what the request should go without.
import type { Blame } from '@threadkeep/sdk';
import type { Failure } from './failure.js';
import { effortName, LEVELS } from './levels.js';
import type { Sampling } from './params.js';
import { hasImages } from './plain.js';
import type { Plan } from './plan.js';
import type { Feature } from './quirks.js';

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
