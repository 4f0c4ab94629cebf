// Reads what a model of the Agents SDK answers, streams or throws.
import { messageOf, type NativeAnswer } from '@threadkeep/sdk';
import type { AgentItem, RawEvent, Response, StreamEvent } from './types.js';

const PREAMBLE = ['response.created', 'response.queued', 'response.in_progress', 'response.failed', 'error'];

/** What the provider said in a stream, for errors of the SDK that leave it out. */
const causes = new WeakMap<object, unknown>();

const isCutOff = (raw: RawEvent | undefined): boolean => raw?.choices?.[0]?.finish_reason === 'length';

export function answerOf({ output, usage = {}, providerData }: Response, wasCutOff = false): NativeAnswer<AgentItem> {
  const { inputTokens = 0, outputTokens = 0, inputTokensDetails = [] } = usage;
  const [{ cached_tokens: cacheRead = 0, cache_write_tokens: cacheWrite = 0 } = {}] = [inputTokensDetails].flat();
  const input = Math.max(0, inputTokens - cacheRead - cacheWrite);
  const isPartial = wasCutOff || isCutOff(providerData) || output.some(({ status }) => status === 'incomplete');
  return {
    messages: output,
    usage: { input, output: outputTokens, cacheRead, cacheWrite, totalTokens: inputTokens + outputTokens },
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

/** Follows one stream. */
export class StreamReader {
  #wasCutOff = false;
  #cause?: unknown;

  /** Gives the answer with the event that completes it. */
  read({ type, event, response }: StreamEvent): NativeAnswer<AgentItem> | undefined {
    this.#wasCutOff ||= isCutOff(event);
    this.#cause ??= event?.type === 'error' ? event : event?.response?.error;
    return type === 'response_done' && response ? answerOf(response, this.#wasCutOff) : undefined;
  }

  /** Lets `describeError` know what the stream said of this error. */
  explain(error: unknown): void {
    if (this.#cause && error instanceof Object) causes.set(error, this.#cause);
  }
}

export async function gather(events: AsyncIterable<StreamEvent>): Promise<NativeAnswer<AgentItem>> {
  const reader = new StreamReader();
  let answer: NativeAnswer<AgentItem> | undefined;
  try {
    for await (const event of events) answer = reader.read(event) ?? answer;
  } catch (error) {
    reader.explain(error);
    throw error;
  }
  return answer ?? { messages: [], stopReason: 'length' };
}

/** The `APIError` of OpenAI's client, or the AI SDK's `APICallError` under the SDK's adapter for it. */
export function describeError(error: unknown): { status?: number; body: string } {
  const fields = (error ?? {}) as { status?: number; statusCode?: number; error?: unknown; responseBody?: string };
  const { status = fields.statusCode, error: said = causes.get(fields), responseBody } = fields;
  return { status, body: responseBody || (said ? JSON.stringify({ error: said }) : messageOf(error)) };
}
