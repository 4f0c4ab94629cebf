import type { LanguageModelV3CallOptions } from '@ai-sdk/provider';
import type { CallOptions } from '@threadkeep/sdk';
import type { Adapter } from './apis/adapter.js';
import { Failure } from './failure.js';
import { readStream, type Streamed } from './stream.js';

/**
 * One HTTP request, given up when the server stays silent. It calls the provider's `doStream` itself:
 * `streamText` would validate the whole history on each call, download URLs and print warnings.
 */
export async function attempt(
  adapter: Adapter,
  call: LanguageModelV3CallOptions,
  { signal, onText, stallTimeoutMs }: CallOptions & { stallTimeoutMs: number },
): Promise<Streamed> {
  signal?.throwIfAborted();
  const request = new AbortController();
  const abort = (): void => request.abort();
  const stall = setTimeout(abort, stallTimeoutMs);
  signal?.addEventListener('abort', abort);
  try {
    const { stream } = await adapter.model.doStream({ ...call, abortSignal: request.signal });
    return await readStream(stream, adapter, {
      onPart() {
        request.signal.throwIfAborted();
        stall.refresh();
      },
      onText,
    });
  } catch (error) {
    signal?.throwIfAborted();
    if (!request.signal.aborted) {
      abort();
      throw error;
    }
    throw new Failure('unreachable', `nothing arrived for ${stallTimeoutMs / 1000} s`, {
      waitMs: Infinity,
      advice: 'stopped responding; check the server, or raise plugins.entries.models.config.stallTimeoutMs',
    });
  } finally {
    clearTimeout(stall);
    signal?.removeEventListener('abort', abort);
  }
}
