import type { LanguageModelV3Usage } from '@ai-sdk/provider';
import type { AssistantMessage, Usage } from '@threadkeep/sdk';
import { noUsage } from '@threadkeep/transcript';
import type { Prices } from './catalogue.js';
import { Failure } from './failure.js';
import type { Streamed } from './stream.js';

export type Answer = Pick<AssistantMessage, 'content' | 'usage' | 'stopReason'>;

function toUsage({ inputTokens, outputTokens, raw }: LanguageModelV3Usage, prices: Prices | undefined): Usage {
  const details = raw?.prompt_tokens_details as { cache_write_tokens?: unknown } | null | undefined;
  const prompt = inputTokens.total ?? 0;
  const output = outputTokens.total ?? 0;
  const cacheRead = inputTokens.cacheRead ?? 0;
  const cacheWrite = inputTokens.cacheWrite ?? (Number(details?.cache_write_tokens) || 0);
  const counts = { input: Math.max(0, prompt - cacheRead - cacheWrite), output, cacheRead, cacheWrite };

  const { cost } = noUsage();
  for (const [kind, perMillion] of Object.entries(prices?.(prompt) ?? {}) as [keyof typeof counts, number][]) {
    cost[kind] = (counts[kind] * perMillion) / 1e6;
    cost.total += cost[kind];
  }
  return { ...counts, totalTokens: counts.input + cacheRead + cacheWrite + output, cost };
}

/** Throws a `Failure` for any ending that would pass off a part of an answer as the whole. */
export function toAnswer({ content, finish }: Streamed, prices: Prices | undefined): Answer {
  const { unified = 'other', raw } = finish?.finishReason ?? {};
  if (!finish || (unified === 'other' && !raw)) throw new Failure('unreachable', 'the stream ended unfinished');
  const said = `stop reason ${raw}`;
  const usage = toUsage(finish.usage, prices);
  const isCut = unified === 'length' || raw === 'model_length';

  if (raw === 'model_context_window_exceeded') throw new Failure('overflow', said);
  if (isCut && content.length === 0 && usage.output === 0) throw new Failure('overflow', `${said}, with no output`);
  if (unified === 'error' || raw === 'error') throw new Failure('overloaded', said);
  // A refusal that the model worded itself and ended normally is an answer.
  if (unified === 'content-filter' && raw !== 'stop') {
    throw new Failure('refused', said);
  }
  if (isCut) return { content, usage, stopReason: 'length' };
  const hasCalls = content.some((block) => block.type === 'toolCall');
  return { content, usage, stopReason: hasCalls ? 'toolUse' : 'stop' };
}
