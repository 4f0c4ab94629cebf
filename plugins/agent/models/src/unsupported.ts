// Reads from a server's error what the request should go without.
import { anyOf } from '@threadkeep/formats';
import type { Failure } from './failure.js';
import { effortName, LEVELS } from './levels.js';
import type { Sampling } from './params.js';
import { hasImages } from './plain.js';
import type { Plan } from './plan.js';
import type { Feature } from './quirks.js';

const NO_TOOLS = anyOf(
  /(not|n't|no endpoints found that) support (the )?(tools|tool.(use|call|choice)|function.?call|functions)/,
  /\b(tools|tool.(use|calling|calls|choice)|function.?calling)\W*( param\w*)?( is| are)?( currently)? (not (supported|enabled|available)|unsupported|disabled)/,
  /(unsupported|unknown|unrecognized) (param\w*|field|request argument\w*( supplied)?)\W+(tools|tool_choice)\b/,
  /--jinja|--enable-auto-tool-choice|--tool-call-parser/,
);
/** Not one image that is too large or of the wrong format. */
const NO_IMAGES = anyOf(
  /(not|n't|no endpoints found that) support \W?(images?(?![/\w]| (format|type|size|of|with|larger))|image_url|vision|multi.?modal)/,
  /\b(images|image.(inputs?|url|content)|vision|multi.?modal)( \w+)?\W* (is|are) (not (supported|enabled)|only supported|unsupported)/,
  /not a (multi.?modal|vision) model|required for image input|unknown variant .image_url|at most 0 image|mmproj/,
  /content\W* must be a string/,
);
const SAMPLING: Record<keyof Sampling, RegExp> = {
  // Before temperature: of two that a model does not take together, temperature stays.
  topP: /\btop.?p\b/,
  topK: /\btop.?k\b/,
  temperature: /temperature/,
  frequencyPenalty: /frequency.?penalty|penalty is not/,
  presencePenalty: /presence.?penalty|penalty is not/,
  seed: /\bseed\b/,
  stopSequences: /\bstop(.?sequences)?\b/,
};
/** As after a change of account. Claude's signatures fail for one conversation at a time, and hygiene repairs those. */
const UNREADABLE_REASONING = /encrypted.content|required following item|thought.signature/;
const ABOUT_LEVEL = /reasoning|effort|\bthink/;
/** Thinking in the history is for the hygiene plugin to repair. */
const ABOUT_HISTORY = /signature|\bblocks?\b|reasoning.(content|details)|encrypted|\bitem\b|messages[.[]/;

function refusedLevels(words: string, { level, wantsNoThinking }: Plan): Feature[] {
  if (!level || !ABOUT_LEVEL.test(words) || ABOUT_HISTORY.test(words)) return [];
  const named = LEVELS.filter((other) => new RegExp(`(?<![\\w-])${effortName(other)}\\b`).test(words));
  const allowed = named.filter((other) => other !== level);
  if (allowed.length > 0) {
    return LEVELS.filter((other) => !allowed.includes(other)).map((other) => `thinking level ${other}` as const);
  }
  if (named.length > 0 || /mandatory|cannot be disabled|only works in/.test(words)) return [`thinking level ${level}`];
  // The setting itself is refused, at any level.
  return wantsNoThinking ? ['thinking off'] : LEVELS.slice(1).map((other) => `thinking level ${other}` as const);
}

/** The possible causes that an error names, the likeliest first. */
function* namedIn(words: string, status: number | undefined, plan: Plan): Generator<Feature[]> {
  const { request, sampling, refused } = plan;
  if (/v1\/responses|responses api/.test(words)) yield ['chat completions'];
  if (refused.has('chat completions') && (status === 404 || status === 405)) yield ['responses'];
  if (words.includes('reasoning_content')) {
    yield [/missing|passed back|required/.test(words) ? 'answers without reasoning_content' : 'reasoning_content'];
  }
  if (UNREADABLE_REASONING.test(words)) yield ['stored reasoning'];
  if (NO_TOOLS.test(words) && !/reasoning.effort/.test(words)) yield ['tools'];
  if (NO_IMAGES.test(words) && request.messages.some(hasImages)) yield ['images'];
  if (/\bmax_tokens\b.*\bmax_completion_tokens\b/.test(words) && /unsupported|not supported/.test(words)) {
    yield ['max_tokens'];
  }
  if (plan.cache?.isLong && /cache.retention|\bttl\b/.test(words)) yield ['long cache'];
  if (words.includes('prompt_cache')) yield ['cache fields'];
  if (plan.wantsNoThinking && words.includes('chat_template_kwargs')) yield ['chat_template_kwargs'];
  for (const [name, pattern] of Object.entries(SAMPLING) as [keyof Sampling, RegExp][]) {
    if (name in sampling && pattern.test(words)) yield [name];
  }
  yield refusedLevels(words, plan);
}

/**
 * What to leave out of the next attempt; nothing if that cannot help. `guesses` were sent without knowing that
 * the server takes them, and go when it refuses the request without saying why.
 */
export function unsupportedIn(failure: Failure, plan: Plan, guesses: readonly Feature[]): Feature[] {
  // llama.cpp refuses with status 500.
  if (failure.kind !== 'invalid_request' && failure.kind !== 'overloaded') return [];
  const isNew = (feature: Feature): boolean => !plan.refused.has(feature);
  for (const features of namedIn(failure.message.toLowerCase(), failure.details.status, plan)) {
    if (features.some(isNew)) return features.filter(isNew);
  }
  return failure.kind === 'invalid_request' ? guesses.filter(isNew) : [];
}
