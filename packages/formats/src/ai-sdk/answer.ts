import type { NativeAnswer, Usage } from '@threadkeep/sdk';
import { addsUpCalls } from '@threadkeep/transcript';
import { parseJson } from '@threadkeep/util';
import type { Chunk, Ending, Generated, Part, PromptMessage } from './types.js';

function usageOf({ usage = {} }: Ending): Partial<Usage> {
  const { inputTokens: prompt, outputTokens: answer, cachedInputTokens } = usage;
  const {
    total = 0,
    cacheRead = 0,
    cacheWrite = 0,
  } = typeof prompt === 'number' ? { total: prompt, cacheRead: cachedInputTokens } : (prompt ?? {});
  const output = (typeof answer === 'number' ? answer : answer?.total) ?? 0;
  return {
    input: Math.max(0, total - cacheRead - cacheWrite),
    output,
    cacheRead,
    cacheWrite,
    totalTokens: total + output,
  };
}

/** A provider that runs a tool or a compaction of its own calls its model again, and adds up the usage. */
function tookSeveralCalls({ content, usage }: Generated): boolean {
  const isProviders = ({ type, providerExecuted }: Part): boolean =>
    type === 'tool-result' || providerExecuted === true;
  return content.some(isProviders) || addsUpCalls(usage?.raw);
}

const parsed = (input: unknown): unknown => (typeof input === 'string' ? (parseJson(input) ?? {}) : input);

/** A part of an answer as the SDK sends it back in the next prompt. */
function asPromptPart({ providerMetadata, result, isError, ...part }: Part): Part[] {
  const kept = { ...part, ...(providerMetadata !== undefined && { providerOptions: providerMetadata }) };
  if (part.type === 'source' || (part.type === 'text' && !part.text)) return [];
  if (part.type === 'tool-call') return [{ ...kept, input: parsed(part.input) }];
  if (part.type === 'tool-result')
    return [{ ...kept, output: { type: isError ? 'error-json' : 'json', value: result } }];
  return part.type === 'tool-approval-request' ? [] : [kept];
}

export function answerOf(generated: Generated): NativeAnswer<PromptMessage> {
  const { content, finishReason } = generated;
  const reason = typeof finishReason === 'string' ? finishReason : finishReason?.unified;
  return {
    messages: [{ role: 'assistant', content: content.flatMap(asPromptPart) }],
    usage: { ...usageOf(generated), ...(tookSeveralCalls(generated) && { isCostOnly: true }) },
    // A filter, an error or a stream that just stopped leaves half an answer too.
    stopReason: !reason || reason === 'stop' || reason === 'tool-calls' ? undefined : 'length',
  };
}

const WHOLE_PARTS = ['tool-call', 'tool-result', 'file', 'reasoning-file', 'custom'];

/** Gathers a stream into what `doGenerate` would have returned. */
export class Gathered implements Generated {
  readonly content: Part[] = [];
  finishReason?: Ending['finishReason'];
  usage?: Ending['usage'];
  readonly #open = new Map<string, Part>();

  add(chunk: Chunk): void {
    const [, type, stage] = /^(text|reasoning)-(start|delta|end)$/.exec(chunk.type) ?? [];
    if (type) this.#addText(type, stage === 'start', chunk);
    else if (WHOLE_PARTS.includes(chunk.type)) this.content.push(chunk);
    else if (chunk.type === 'finish') Object.assign(this, { finishReason: chunk.finishReason, usage: chunk.usage });
  }

  #addText(type: string, isStart: boolean, { id, delta = '', providerMetadata }: Chunk): void {
    let part = isStart ? undefined : this.#open.get(`${type} ${id}`);
    if (!part) {
      part = { type, text: '' };
      this.#open.set(`${type} ${id}`, part);
      this.content.push(part);
    }
    part.text += delta;
    if (providerMetadata) part.providerMetadata = providerMetadata;
  }
}
