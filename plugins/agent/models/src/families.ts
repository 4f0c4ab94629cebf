// What a model's id tells of it. The server's refusals correct these guesses: see quirks.ts.
import { type Level, THINKING_BUDGETS } from './levels.js';

/** Such as 5.6. Undefined for any other model, open-weight `gpt-oss` included. */
export function gptVersion(id: string): number | undefined {
  const [, version] = /(?:^|[/:])gpt-(\d(?:\.\d+)?)/.exec(id) ?? [];
  return version ? Number(version) : undefined;
}

/** Undefined if the model is not OpenAI's. */
export function openAiLevels(id: string): Level[] | undefined {
  if (/(^|\/)o\d(-|$)/.test(id)) return ['low', 'medium', 'high'];
  const version = gptVersion(id);
  if (!version) return undefined;
  if (version < 5 || id.includes('gpt-5-chat')) return [];
  if (version === 5) return ['minimal', 'low', 'medium', 'high'];
  return version === 5.1 ? ['off', 'low', 'medium', 'high'] : ['off', 'low', 'medium', 'high', 'xhigh'];
}

/** Such as 4.6; 0 for Claude 3, whose ids have another form, and for any other model. */
export function claudeVersion(id: string): number {
  const [, major = 0, minor = 0] = /claude-[a-z]+-(\d)(?!\d)(?:[-.](\d)(?!\d))?/.exec(id) ?? [];
  return Number(`${major}.${minor}`);
}

export const CLAUDE_MAX_TOKENS = 16_384;
const LEAST_ANSWER_TOKENS = 256;

/**
 * The part of a model's usual cap that does not depend on the prompt. Compaction keeps a sixth of a small window
 * free for the answer, even in a prompt at its limit.
 */
export function steadyCap(window: number, usualCap: number = CLAUDE_MAX_TOKENS): number {
  return Math.min(usualCap, Math.max(2 * THINKING_BUDGETS.minimal, Math.floor(window / 6)));
}

/**
 * The thinking budget of Claude before 4.6; undefined if the cap leaves no room to think. A change of budget
 * empties the prompt cache, so it follows from the `steadyCap`, and from this request's cap only where it must.
 */
export function claudeBudget(level: Level, steady: number, cap = steady): number | undefined {
  const usual = Math.min(THINKING_BUDGETS[level], Math.floor(steady / 2));
  const budget = usual + LEAST_ANSWER_TOKENS <= cap ? usual : Math.min(usual, Math.floor(cap / 2));
  return budget >= THINKING_BUDGETS.minimal ? budget : undefined;
}

/** Gemini 3 and later accept this in place of the signature of a call that another model made. */
export const NO_SIGNATURE = 'skip_thought_signature_validator';

export function isBeforeGemini3(id: string): boolean {
  return /gemini-[12]\b/.test(id);
}

export function demandsCallSignatures(id: string): boolean {
  return id.includes('gemini') && !isBeforeGemini3(id);
}

/** Models whose chat templates open the reasoning themselves, so that it arrives without an opening tag. */
export function mayThinkUnopened(id: string): boolean {
  return /deepseek-r1|\bqwq|qwen3\.[5-9]|thinking|minimax-m/i.test(id);
}

/** Models that only their vendors serve, with no chat template that could open the reasoning. */
export function isClosedModel(id: string): boolean {
  // Open models that were trained on such a model's answers often have its name further on in theirs.
  return /^((anthropic|google|openai|models)[/.])?(claude-|gemini-|gpt-\d|o\d(-|$))/.test(id);
}
