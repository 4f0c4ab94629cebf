import { NO_SIGNATURE } from '@threadkeep/formats';
import {
  answerOf,
  type Chunk,
  Gathered,
  type Generated,
  type Part,
  type PromptMessage,
  type Streamed,
} from '@threadkeep/formats/ai-sdk';
import type { ModelCall } from '@threadkeep/sdk';
import { addUp, fieldsOf } from '@threadkeep/util';
import { answeredAdded } from '../adapters.js';

/** Chunks that show the caller nothing, so that a call may still be made again unseen. */
const PREAMBLE = ['stream-start', 'response-metadata', 'raw', 'ping'];

/** A stream, with the chunks that were read to see how it begins. */
export interface Opened {
  result: Streamed;
  reader: ReadableStreamDefaultReader<Chunk>;
  first: Chunk[];
}

export async function open(result: Streamed): Promise<Opened> {
  const reader = result.stream.getReader();
  const first: Chunk[] = [];
  for (let next = await reader.read(); !next.done; next = await reader.read()) {
    first.push(next.value);
    if (!PREAMBLE.includes(next.value.type)) break;
  }
  return { result, reader, first };
}

export const isForAddedTool = ({ toolName }: Part, { addedTools }: ModelCall<PromptMessage>): boolean =>
  addedTools.some(({ name }) => name === toolName);

/** Gemini signs only the first of a response's calls. If that one is kept from the caller, the next needs a stand-in. */
export function withSignature<Shown extends Part>(
  part: Shown,
  { content }: Pick<Generated, 'content'>,
  call: ModelCall<PromptMessage>,
): Shown {
  const calls = content.filter(({ type }) => type === 'tool-call');
  const firstShown = calls.find((each) => !isForAddedTool(each, call));
  if (part.type !== 'tool-call' || part.providerMetadata || part.toolCallId !== firstShown?.toolCallId) return part;
  const [signer] =
    Object.entries(fieldsOf(calls[0]?.providerMetadata)).find(([, own]) => fieldsOf(own).thoughtSignature) ?? [];
  return signer ? { ...part, providerMetadata: { [signer]: { thoughtSignature: NO_SIGNATURE } } } : part;
}

/**
 * The provider's own chunks, less those of the session's added tool. The answer is stored before the last is passed on.
 * @param sendAgain Gives the next response, after one that called only that tool.
 */
export function passOn(opened: Opened, call: ModelCall<PromptMessage>, sendAgain: () => Promise<Opened>): Streamed {
  let { reader, first } = opened;
  let response = new Gathered();
  const shown = new Gathered();
  const unseen = { callIds: new Set<string | undefined>(), usages: [] as Chunk['usage'][] };
  let hasFailed = false;

  async function nextShown(): Promise<Chunk | undefined> {
    for (;;) {
      const chunk = first.shift() ?? (await reader.read()).value;
      if (!chunk) return undefined;
      response.add(chunk);
      hasFailed ||= chunk.type === 'error';
      if (isForAddedTool(chunk, call)) unseen.callIds.add(chunk.id ?? chunk.toolCallId);
      if (chunk.type.startsWith('tool-') && unseen.callIds.has(chunk.id ?? chunk.toolCallId)) continue;
      if (chunk.type === 'tool-call') return withSignature(chunk, response, call);
      if (chunk.type !== 'finish' || hasFailed || !(await answeredAdded(call, () => answerOf(response)))) return chunk;
      unseen.usages.push(chunk.usage);
      unseen.callIds.clear();
      response = new Gathered();
      await reader.cancel().catch(() => {});
      ({ reader, first } = await sendAgain());
      first = first.filter(({ type }) => type !== 'stream-start');
    }
  }

  const stream = new ReadableStream<Chunk>({
    async pull(controller) {
      try {
        const chunk = await nextShown();
        if (!chunk) {
          await call.fail();
          return controller.close();
        }
        shown.add(chunk);
        // The SDK runs a tool as soon as it sees the call.
        if (chunk.type === 'tool-call') call.checkCalls(answerOf({ content: [chunk] }).messages);
        if (chunk.type !== 'finish') return controller.enqueue(chunk);
        if (!hasFailed) await call.finish(answerOf(shown));
        controller.enqueue({ ...chunk, usage: unseen.usages.reduce(addUp, chunk.usage) });
      } catch (error) {
        await Promise.all([reader.cancel(error).catch(() => {}), call.fail()]);
        throw error;
      }
    },
    async cancel(reason) {
      await Promise.all([reader.cancel(reason), call.fail()]);
    },
  });
  return { ...opened.result, stream };
}

/** Reads a whole stream, and throws the first error in it. */
export async function gather({ stream }: Streamed): Promise<Generated> {
  const gathered = new Gathered();
  for await (const chunk of stream) {
    if (chunk.type === 'error') throw chunk.error;
    gathered.add(chunk);
  }
  // Half an answer must not pass for a summary.
  gathered.finishReason ??= 'length';
  return gathered;
}
