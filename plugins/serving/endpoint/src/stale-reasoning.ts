import { isBlamed, traitsOf } from '@threadkeep/formats';
import { isModelError, type Message, type ModelRequest, type Snapshot } from '@threadkeep/sdk';
import { dropThinking, messagesBeforeLastRewrite } from '@threadkeep/transcript';

const REMEMBERED_SESSIONS = 1000;

function signaturesIn(message: Message): string[] {
  if (message.role !== 'assistant') return [];
  return message.content.flatMap((block) => (block.type === 'thinking' && block.thinkingSignature) || []);
}

/**
 * Claude refuses reasoning that it signed under an earlier form of the prompt. The client cannot
 * cure that, since the signatures are put back here.
 */
export class StaleReasoning {
  /** By session, the last signature of a request that was refused. */
  readonly #refused = new Map<string, string>();

  /** True if `without` now leaves out more of this request. */
  learn(sessionKey: string, { messages }: ModelRequest, error: unknown): boolean {
    const last = messages.flatMap(signaturesIn).at(-1);
    if (!last || !isModelError(error, 'invalid_request') || !isBlamed(error, 'thinking')) return false;
    this.#refused.delete(sessionKey);
    this.#refused.set(sessionKey, last);
    if (this.#refused.size > REMEMBERED_SESSIONS) this.#refused.delete(this.#refused.keys().next().value as string);
    return true;
  }

  /** The request less the reasoning that was refused, or that a compaction or trim has made stale. */
  without({ key, branch }: Snapshot, request: ModelRequest): ModelRequest {
    const refused = this.#refused.get(key);
    const bindsReasoning = traitsOf(request.model).bindsThinking;
    const rewritten = new Set(bindsReasoning ? messagesBeforeLastRewrite(branch) : []);
    const isStale = (message: Message): boolean =>
      rewritten.has(message) || signaturesIn(message).some((signature) => signature === refused);
    const last = request.messages.findLastIndex((message) => signaturesIn(message).length > 0 && isStale(message));
    if (last < 0) return request;
    const messages = request.messages.map((message, index) =>
      message.role === 'assistant' && index <= last ? dropThinking(message) : message,
    );

    // With thinking on, a round of tool calls must open with its thinking, so the rest of such a round goes without.
    const conversation = messages.slice(0, messages.length - (request.cache?.uncachedMessages ?? 0));
    const isRoundStripped = last > conversation.findLastIndex(({ role }) => role === 'user');
    const keepsLevel = !isRoundStripped || request.thinkingLevel === 'off';
    return { ...request, messages, thinkingLevel: keepsLevel ? request.thinkingLevel : undefined };
  }
}
