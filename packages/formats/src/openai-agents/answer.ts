// Reads what a model of the Agents SDK answers, streams or throws.
import { messageOf, type NativeAnswer } from '@threadkeep/sdk';
import { OPENING_EVENTS } from '../openai-responses/answer.js';
import type { AgentItem, RawEvent, Response, StreamEvent } from './types.js';

const PREAMBLE = [...OPENING_EVENTS, 'response.failed', 'error'];

/** The reasons for which a model stops of its own accord, in the words of the servers that speak these APIs. */
const WHOLE = /^(completed|stop|stop_sequence|end_turn|eos|eos_token|tool[_-]calls|tool_use|function_call)$/i;

/** Items that show a step which the provider took itself. The app's own tools give no output within a response. */
const PROVIDERS_STEP = /^(hosted_tool_call|program|compaction)$|_output$/;

/** Why a response ended, if this says so. */
function endingOf({ choices, finishReason, response, status }: RawEvent = {}): string | undefined {
  const reason = typeof finishReason === 'object' ? finishReason.unified : finishReason;
  return choices?.[0]?.finish_reason || reason || response?.status || status;
}

const isCutOff = (ending: string | undefined): boolean => ending !== undefined && !WHOLE.test(ending);

export function answerOf({ output, usage = {}, providerData }: Response, wasCutOff = false): NativeAnswer<AgentItem> {
  const { requests = 1, inputTokens = 0, outputTokens = 0, inputTokensDetails = [] } = usage;
  const [{ cached_tokens: cacheRead = 0, cache_write_tokens: cacheWrite = 0 } = {}] = [inputTokensDetails].flat();
  const input = Math.max(0, inputTokens - cacheRead - cacheWrite);
  const isPartial =
    wasCutOff || isCutOff(endingOf(providerData)) || output.some(({ status }) => status === 'incomplete');
  // A provider that runs tools reads the prompt again after each, and adds it all up.
  const tookSeveralCalls = requests > 1 || output.some(({ type = '' }) => PROVIDERS_STEP.test(type));
  return {
    messages: output,
    usage: {
      input,
      output: outputTokens,
      cacheRead,
      cacheWrite,
      totalTokens: inputTokens + outputTokens,
      ...(tookSeveralCalls && { isCostOnly: true }),
    },
    stopReason: isPartial ? 'length' : undefined,
  };
}

/** Whether an event shows the caller nothing, so that the call may still be made again unseen. */
export function isPreamble({ type, event }: StreamEvent): boolean {
  if (type !== 'model') return type === 'response_started';
  if (!event?.choices) return PREAMBLE.includes(event?.type ?? '');
  return event.choices.every(({ delta }) =>
    Object.entries(delta ?? {}).every(([key, said]) => key === 'role' || !said),
  );
}

/** The tools whose calls begin with a raw event. */
export function toolsCalledIn({ event }: StreamEvent): unknown[] {
  const calls = (event?.choices?.[0]?.delta?.tool_calls ?? []) as { function?: { name?: string } }[];
  return [event?.item?.name, event?.toolName, ...calls.map((call) => call.function?.name)];
}

export class StreamReader {
  #ending?: string;
  #cause?: unknown;

  /** Gives the answer with the event that completes it. */
  read({ type, event, response }: StreamEvent): NativeAnswer<AgentItem> | undefined {
    // A response opens as `in_progress`, and the SDK gives its answer before the event that ends it.
    const stated = OPENING_EVENTS.includes(event?.type) ? undefined : endingOf(event);
    // The SDK completes a chat stream that just stops, so one counts as cut off until a chunk gives a reason.
    this.#ending = stated ?? this.#ending ?? (event?.choices && 'in_progress');
    this.#cause ??= event?.type === 'error' ? event : event?.response?.error;
    return type === 'response_done' && response ? answerOf(response, isCutOff(this.#ending)) : undefined;
  }

  /** The error with what the stream said of it, which the SDK's own errors leave out. */
  explained(error: unknown): unknown {
    const { status, error: said = this.#cause } = (error ?? {}) as { status?: number; error?: unknown };
    return this.#cause ? Object.assign(new Error(messageOf(error), { cause: error }), { status, error: said }) : error;
  }
}

export async function gather(events: AsyncIterable<StreamEvent>): Promise<NativeAnswer<AgentItem>> {
  const reader = new StreamReader();
  let answer: NativeAnswer<AgentItem> | undefined;
  try {
    for await (const event of events) answer = reader.read(event) ?? answer;
  } catch (error) {
    throw reader.explained(error);
  }
  return answer ?? { messages: [], stopReason: 'length' };
}
