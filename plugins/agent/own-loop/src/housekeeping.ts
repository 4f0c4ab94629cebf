// Housekeeping's calls to the caller's model.
import { onlyModel } from '@threadkeep/conventions';
import type { AssistantMessage, CallPlan, Host, Models, NativeRequest } from '@threadkeep/sdk';
import { assistantMessage, noUsage } from '@threadkeep/transcript';
import { readMessages } from './items.js';
import { readFailure } from './model.js';
import { toPrompt } from './prompt.js';

export type CallersModel<Native> = Pick<CallPlan<Native>, 'format' | 'model' | 'complete' | 'describeError'>;

export const NO_HISTORY: { items: never[]; instructions: never[]; rest: never[] } = {
  items: [],
  instructions: [],
  rest: [],
};

export async function doChore<Native>(
  host: Host,
  callers: CallersModel<Native>,
  chore: NativeRequest<Native>,
): Promise<AssistantMessage> {
  const answer = await callers.complete(chore).catch((error: unknown) => {
    chore.signal?.throwIfAborted();
    throw readFailure(host, callers, error).failure;
  });
  const content = readMessages(callers.format, answer.messages).flatMap((message) =>
    message.role === 'assistant' ? (answer.content ?? message.content) : [],
  );
  const { usage, stopReason = 'stop' } = answer;
  return assistantMessage(callers.model, { content, usage: { ...noUsage(), ...usage }, stopReason, timestamp: 0 });
}

/** For a summary between calls, when there is no request to extend. */
export function modelsOf<Native>(host: Host, callers: CallersModel<Native>): Models {
  return onlyModel(callers.model, (request, { signal } = {}) => {
    const messages = toPrompt(callers.format, request, NO_HISTORY, () => undefined);
    const { maxOutputTokens } = request;
    return doChore(host, callers, { messages, request, extendsLast: false, addedTools: [], maxOutputTokens, signal });
  });
}
