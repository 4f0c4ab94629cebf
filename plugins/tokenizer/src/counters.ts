import type { RowPatch, Tokenizer, TurnOutcome } from '@threadkeep/sdk';
import { countPrompt, promptTokens } from '@threadkeep/transcript';

/** A row's counters after a run, with the meanings that OpenClaw gives them. */
export function counters({ messages, request, status }: TurnOutcome, tokenizer: Tokenizer): RowPatch {
  const usages = messages.flatMap((message) => (message.role === 'assistant' ? [message.usage] : []));
  const last = usages.at(-1);
  if (!request || !last) return { abortedLastRun: status === 'aborted' };
  const reported = promptTokens(last);
  return {
    abortedLastRun: status === 'aborted',
    modelProvider: request.model.provider,
    model: request.model.id,
    contextTokens: request.model.contextWindow,
    inputTokens: usages.reduce((sum, usage) => sum + usage.input, 0),
    outputTokens: usages.reduce((sum, usage) => sum + usage.output, 0),
    cacheRead: last.cacheRead,
    cacheWrite: last.cacheWrite,
    totalTokens: reported || countPrompt(request, tokenizer),
    totalTokensFresh: reported > 0,
  };
}
