import {
  answerOf,
  type Chunk,
  Gathered,
  type Generated,
  type PromptMessage,
  type Streamed,
} from '@threadkeep/formats/ai-sdk';
import type { ModelCall } from '@threadkeep/sdk';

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

/** The provider's own chunks. The answer is stored before the last of them is passed on. */
export function passOn({ result, reader, first }: Opened, call: ModelCall<PromptMessage>): Streamed {
  const gathered = new Gathered();
  let hasFailed = false;
  const stream = new ReadableStream<Chunk>({
    async pull(controller) {
      try {
        const chunk = first.shift() ?? (await reader.read()).value;
        if (!chunk) {
          await call.fail();
          return controller.close();
        }
        gathered.add(chunk);
        hasFailed ||= chunk.type === 'error';
        // The SDK runs a tool as soon as it sees the call.
        if (chunk.type === 'tool-call') call.checkCalls(answerOf({ content: [chunk] }).messages);
        if (chunk.type === 'finish' && !hasFailed) await call.finish(answerOf(gathered));
        controller.enqueue(chunk);
      } catch (error) {
        await Promise.all([reader.cancel(error).catch(() => {}), call.fail()]);
        throw error;
      }
    },
    async cancel(reason) {
      await Promise.all([reader.cancel(reason), call.fail()]);
    },
  });
  return { ...result, stream };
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
