import type { ModelCall, NativeAnswer } from '@threadkeep/sdk';
import { toolCalls } from '@threadkeep/transcript';
import { answeredWith, currentTrace, failedWith, modelSpan, type SpanEnd, startSpan } from '@threadkeep/util';
import { readMessages } from './items.js';
import { readFailure } from './model.js';
import type { CallScope } from './side-call.js';

/** Gives each request of a call a span. The caller sends it, so the span runs from the prompt to the caller's report. */
export async function traceCall<Native>(scope: CallScope<Native>, call: ModelCall<Native>): Promise<ModelCall<Native>> {
  const { host, key, plan } = scope;
  // A stream may be read, and its call ended, under another request's span.
  const inTrace = currentTrace();
  const row = await host
    .use('storage')
    .get(key)
    .catch(() => undefined);
  let endSpan: ((end: SpanEnd) => void) | undefined;

  function start(): void {
    if (plan.signal?.aborted) return;
    endSpan = inTrace(() => startSpan({ ...modelSpan(plan.model, 'turn'), conversationId: row?.sessionId }));
    // A caller that aborts need not end its call.
    plan.signal?.addEventListener('abort', cancel);
  }
  function end(how: SpanEnd): void {
    plan.signal?.removeEventListener('abort', cancel);
    endSpan?.(how);
    endSpan = undefined;
  }
  function cancel(): void {
    end({ errorType: 'CANCELLED' });
  }
  function endAnswered({ messages, usage, stopReason }: NativeAnswer<Native>): void {
    const hasCalls = readMessages(plan.format, messages).flatMap(toolCalls).length > 0;
    end(answeredWith({ usage, stopReason: stopReason ?? (hasCalls ? 'toolUse' : 'stop') }));
  }

  const plain = {
    answerAdded: call.answerAdded.bind(call),
    recover: call.recover.bind(call),
    finish: call.finish.bind(call),
    fail: call.fail.bind(call),
  };
  start();
  return Object.assign(call, {
    async answerAdded(response: NativeAnswer<Native>) {
      const isSentAgain = await inTrace(() => plain.answerAdded(response));
      if (!isSentAgain) return false;
      endAnswered(response);
      start();
      return true;
    },
    async recover(error: unknown) {
      end(failedWith(readFailure(host, plan, error).failure));
      const isCured = await inTrace(() => plain.recover(error));
      if (isCured) start();
      return isCured;
    },
    async finish(answer: NativeAnswer<Native>) {
      endAnswered(answer);
      return inTrace(() => plain.finish(answer));
    },
    fail() {
      end({ errorType: '_OTHER' });
      return inTrace(plain.fail);
    },
  });
}
