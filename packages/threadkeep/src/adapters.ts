// What the adapters of both SDKs share.
import { type ModelCall, type NativeAnswer, ThreadkeepError } from '@threadkeep/sdk';

/** For a wrapped model whose caller names no window. */
export const DEFAULT_CONTEXT_WINDOW = 128_000;

export const badArguments = (message: string): ThreadkeepError => new ThreadkeepError('BAD_ARGUMENTS', message);

export function checkContextWindow(tokens: number): void {
  if (!Number.isInteger(tokens) || tokens <= 0)
    throw badArguments('contextWindow must be a positive whole number of tokens.');
}

/** Sends a call again for as long as the session cures what its provider rejects. Otherwise the call fails with the provider's error. */
export async function untilAccepted<Result>(
  call: Pick<ModelCall<unknown>, 'recover' | 'fail'>,
  send: () => PromiseLike<Result>,
): Promise<Result> {
  for (;;) {
    try {
      return await send();
    } catch (error) {
      if (await call.recover(error)) continue;
      await call.fail();
      throw error;
    }
  }
}

/** Whether the response called only the session's added tool, so that the request is to be sent again. */
export async function answeredAdded<Native>(
  call: Pick<ModelCall<Native>, 'addedTools' | 'answerAdded' | 'fail'>,
  response: () => NativeAnswer<Native>,
): Promise<boolean> {
  try {
    return call.addedTools.length > 0 && (await call.answerAdded(response()));
  } catch (error) {
    await call.fail();
    throw error;
  }
}
