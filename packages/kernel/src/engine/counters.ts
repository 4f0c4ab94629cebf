import type { Branch, Message, ModelRequest, RowPatch, Settlement, Tokenizer, Usage } from '@threadkeep/sdk';
import { measureContext, noUsage, promptTokens } from '@threadkeep/transcript';

/** The usage of each call in an exchange. `last` is what the caller reported for the last one. */
export function usagesOf(appended: readonly Message[], last: Partial<Usage> | undefined): Usage[] {
  const usages = appended.flatMap((message) =>
    message.role === 'assistant' ? [{ ...noUsage(), ...message.usage }] : [],
  );
  if (last) usages.splice(-1, 1, { ...noUsage(), ...last });
  return usages;
}

/** A row's counters after an exchange. `SessionFields` says what each means. */
export function counters(
  branch: Branch,
  request: ModelRequest | undefined,
  appended: readonly Message[],
  { status, usage }: Settlement,
  tokenizer: Tokenizer | undefined,
): RowPatch {
  const abortedLastRun = status === 'aborted';
  const usages = usagesOf(appended, usage);
  const last = usages.at(-1);
  if (!request || !last) return { abortedLastRun };
  const size = tokenizer && measureContext(branch, request, tokenizer, { ...last, output: 0 });
  const reported = promptTokens(last);
  return {
    abortedLastRun,
    modelProvider: request.model.provider,
    model: request.model.id,
    contextTokens: request.model.contextWindow,
    inputTokens: usages.reduce((sum, { input }) => sum + (input || 0), 0),
    outputTokens: usages.reduce((sum, { output }) => sum + (output || 0), 0),
    cacheRead: last.cacheRead,
    cacheWrite: last.cacheWrite,
    totalTokens: size ? size.tokens : reported || undefined,
    totalTokensFresh: reported > 0 && (!size || size.tokens === reported),
  };
}
