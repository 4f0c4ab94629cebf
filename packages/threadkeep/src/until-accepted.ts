import type { ModelCall } from '@threadkeep/sdk';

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
