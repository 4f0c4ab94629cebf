import {
  type AssistantMessage,
  type Host,
  isModelError,
  ModelError,
  type ModelInfo,
  modelName,
  type Run,
} from '@threadkeep/sdk';
import { assistantMessage, textOf, toolCalls } from '@threadkeep/transcript';

async function callModel(host: Host, run: Run, model: ModelInfo): Promise<AssistantMessage> {
  const request = await run.request(model);
  let streamed = '';
  const onText = (text: string): void => {
    streamed = text;
    run.draft?.(text);
  };
  try {
    return await run.complete(request, { signal: run.signal, onText });
  } catch (error) {
    // The user may have read this much.
    if (run.signal.aborted && streamed) {
      const content = [{ type: 'text' as const, text: streamed }];
      await run.record(assistantMessage(model, { content, stopReason: 'aborted', timestamp: host.clock.now() }));
    }
    throw error;
  }
}

/**
 * Gets the next response, from the first model of `chain` that answers. Models that fail are taken off
 * the chain. An overflow is not the model's fault, so it goes to the caller instead of to a fallback.
 */
export async function respond(
  host: Host,
  run: Run,
  chain: ModelInfo[],
  needsAnswer: boolean,
): Promise<AssistantMessage> {
  const failures: ModelError[] = [];
  for (let model = chain[0]; model; chain.shift(), model = chain[0]) {
    try {
      const response = await callModel(host, run, model);
      const isEmpty = !textOf(response).trim() && toolCalls(response).length === 0;
      if (isEmpty && needsAnswer && chain[1])
        throw new ModelError('overloaded', `${modelName(model)} answered with no text.`);
      return response;
    } catch (error) {
      if (!isModelError(error) || error.kind === 'overflow') throw error;
      failures.push(error);
      if (chain[1]) host.log.warn(`${error.message} Falling back to ${modelName(chain[1])}.`);
    }
  }
  // The chain is worth another try as soon as any of its models is.
  const waits = failures.filter(({ retryable }) => retryable).map(({ retryAfterMs = 0 }) => retryAfterMs);
  const message = failures.map((failure) => failure.message).join(' Fallback: ');
  throw new ModelError(failures[0]?.kind ?? 'unreachable', message, {
    retryable: waits.length > 0,
    retryAfterMs: waits.length > 0 ? Math.min(...waits) : undefined,
  });
}
