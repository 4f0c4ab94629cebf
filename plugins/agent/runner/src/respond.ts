import {
  type AssistantMessage,
  type Host,
  isModelError,
  isThreadkeepError,
  ModelError,
  type ModelInfo,
  modelName,
  type ModelRequest,
  type Run,
  ThreadkeepError,
} from '@threadkeep/sdk';
import { assistantMessage, dropThinking, textOf, toolCalls } from '@threadkeep/transcript';

/** The requests that may still fail before a turn gives up. */
export interface Budget {
  left: number;
  lastFailure?: ModelError;
}

const REMINDER = 'System notice: your last response was empty. Go on with the request, or tell the user how it ended.';

const isEmpty = (response: AssistantMessage): boolean => !textOf(response).trim() && toolCalls(response).length === 0;

/** The same request would most likely get the same silence. The reminder is not stored. */
function withReminder(request: ModelRequest, timestamp: number): ModelRequest {
  // Some APIs take no user message straight after a tool result.
  const silence = assistantMessage(request.model, {
    content: [{ type: 'text', text: '…' }],
    stopReason: 'stop',
    timestamp,
  });
  return {
    ...request,
    messages: [...request.messages, silence, { role: 'user', content: REMINDER, timestamp }],
    cache: request.cache && { ...request.cache, uncachedMessages: (request.cache.uncachedMessages ?? 0) + 2 },
  };
}

async function callModel(host: Host, run: Run, request: ModelRequest, budget: Budget): Promise<AssistantMessage> {
  const { model } = request;
  let streamed = '';
  const onText = (text: string): void => {
    streamed = text;
    run.draft?.(text);
  };
  try {
    return await run.complete(request, { signal: run.signal, onText, budget });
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
  budget: Budget,
): Promise<AssistantMessage> {
  if (budget.left <= 0) {
    const { message = '', retryable } = budget.lastFailure ?? {};
    const advice = 'The turn stopped after too many failed requests (plugins.entries.runner.config.maxFailedRequests).';
    throw new ThreadkeepError('TOO_MANY_FAILURES', `${message} ${advice}`, { retryable });
  }
  const failures: ModelError[] = [];
  for (let model = chain[0]; model; chain.shift(), model = chain[0]) {
    try {
      let response = await callModel(host, run, await run.request(model), budget);
      // The tools' work is done, and asking the user to try again would repeat it.
      if (isEmpty(response) && needsAnswer && run.recorded.at(-1)?.role === 'toolResult') {
        const reminded = await callModel(host, run, withReminder(await run.request(model), host.clock.now()), budget);
        // Its thinking is signed for a prompt with the reminder, which no later request has.
        response = dropThinking(reminded);
      }
      if (isEmpty(response) && needsAnswer && chain[1])
        throw new ModelError('overloaded', `${modelName(model)} answered with no text.`);
      return response;
    } catch (error) {
      if (isModelError(error)) {
        budget.lastFailure = error;
        if (error.kind === 'overflow') throw error;
        failures.push(error);
      } else if (!isThreadkeepError(error, 'BAD_MODEL_API') || !chain[1]) throw error;
      if (chain[1]) host.log.warn(`${error.message} Falling back to ${modelName(chain[1])}.`);
    }
  }
  // The chain is worth another try as soon as any of its models is.
  const waits = failures.filter(({ retryable }) => retryable).map(({ retryAfterMs = 0 }) => retryAfterMs);
  const message = failures.map((failure) => failure.message).join(' Fallback: ');
  throw new ModelError(failures[0]?.kind ?? 'unreachable', message, {
    status: failures[0]?.status,
    blames: failures.every(({ blames }) => blames) ? failures.flatMap(({ blames = [] }) => blames) : undefined,
    retryable: waits.length > 0,
    retryAfterMs: waits.length > 0 ? Math.min(...waits) : undefined,
  });
}
