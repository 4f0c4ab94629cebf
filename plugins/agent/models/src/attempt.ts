import type { LanguageModelV3CallOptions } from '@ai-sdk/provider';
import { mergeJson } from '@threadkeep/formats';
import { checkSent, toCallOptions } from './answer-settings.js';
import type { Adapter, Block } from './apis/adapter.js';
import { Failure } from './failure.js';
import type { Plan } from './plan.js';
import { type Streamed, StreamReader } from './stream.js';
import { Transport } from './transport.js';

/** How long a server may send nothing but keep-alives. */
const LONGEST_WAIT_MS = 30 * 60_000;
/** Bounds a stream whose bytes never become text. Real streams spend about 60 on a character. */
const BYTES_PER_CHAR = 400;

interface Attempt {
  plan: Plan;
  prompt: LanguageModelV3CallOptions['prompt'];
  extraBody: Record<string, unknown>;
  /** Text, thinking and tool arguments together. */
  maxChars: number;
  stallTimeoutMs: number;
  signal?: AbortSignal;
  onText: (content: readonly Block[]) => void;
  onReasoning?: (delta: string) => void;
}

function stalled(said: string, advice: string): Failure {
  return new Failure('unreachable', said, { waitMs: Infinity, advice: `stopped responding; ${advice}` });
}

/**
 * One HTTP request, given up when the server stays silent or never ends. It calls the provider's `doStream` itself:
 * `streamText` would validate the whole history on each call, download URLs and print warnings.
 */
export async function attempt(
  adapter: Adapter,
  { plan, prompt, extraBody, maxChars, stallTimeoutMs, signal, onText, onReasoning }: Attempt,
): Promise<Streamed> {
  signal?.throwIfAborted();
  const request = new AbortController();
  const abort = (): void => request.abort();
  const silence = setTimeout(() => {
    const advice = 'check the server, or raise plugins.entries.models.config.stallTimeoutMs';
    request.abort(stalled(`nothing arrived for ${stallTimeoutMs / 1000} s`, advice));
  }, stallTimeoutMs);
  const idleness = setTimeout(() => {
    request.abort(stalled(`only keep-alives arrived for ${LONGEST_WAIT_MS / 60_000} minutes`, 'check the server'));
  }, LONGEST_WAIT_MS);
  signal?.addEventListener('abort', abort);

  const reader = new StreamReader(adapter, onText, onReasoning);
  const isOverLimit = (): boolean => reader.chars > maxChars || transport.bytes > maxChars * BYTES_PER_CHAR;
  const transport: Transport = new Transport(() => (isOverLimit() ? abort() : silence.refresh()));
  try {
    const { model, options, body = {} } = adapter.prepare(plan, transport.fetch);
    transport.extraBody = mergeJson(body, extraBody);
    if (Object.keys(plan.settings).length > 0)
      transport.checkBody = (sent) => checkSent(plan.request, adapter.sentSettings(sent, plan));
    const tools = plan.request.tools.map(({ name, description, parameters }) => ({
      type: 'function' as const,
      name,
      description,
      inputSchema: parameters,
      strict: plan.request.settings?.strictTools?.includes(name) || adapter.strictTools,
    }));
    const call = {
      prompt,
      tools,
      maxOutputTokens: plan.cap,
      ...plan.sampling,
      ...toCallOptions(plan.settings),
      ...options,
    };
    const { stream } = await model.doStream({ ...call, abortSignal: request.signal });
    for await (const part of stream) {
      request.signal.throwIfAborted();
      idleness.refresh();
      reader.read(part);
      if (isOverLimit()) return reader.cutOff();
    }
    return reader.end(transport.sawDone);
  } catch (error) {
    signal?.throwIfAborted();
    if (isOverLimit()) return reader.cutOff();
    throw request.signal.aborted ? request.signal.reason : error;
  } finally {
    abort();
    clearTimeout(silence);
    clearTimeout(idleness);
    signal?.removeEventListener('abort', abort);
  }
}
