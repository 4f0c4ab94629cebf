import type { ModelCall, NativeAnswer } from '@threadkeep/sdk';

/** The model calls that have begun and not ended, so that closing can wait for their answers. */
export class OpenCalls {
  readonly #open = new Set<Promise<void>>();

  async follow<Native>(
    beginning: Promise<ModelCall<Native>>,
    signal: AbortSignal | undefined,
  ): Promise<ModelCall<Native>> {
    let resolve!: () => void;
    const open = new Promise<void>((settle) => (resolve = settle));
    const end = (): void => {
      signal?.removeEventListener('abort', end);
      this.#open.delete(open);
      resolve();
    };
    this.#open.add(open);
    // A caller that aborts need not read its stream to the end.
    signal?.addEventListener('abort', end);
    const call = await beginning.catch((error: unknown) => {
      end();
      throw error;
    });
    const [finish, fail] = [call.finish.bind(call), call.fail.bind(call)];
    return Object.assign(call, {
      finish: (answer: NativeAnswer<Native>) => finish(answer).finally(end),
      fail: () => fail().finally(end),
    });
  }

  async ended(): Promise<void> {
    await Promise.all(this.#open);
  }
}
