// What a call needs when it is shown only a part of the conversation.
import type { CompactionParams, Host, Message, ModelInfo, Snapshot } from '@threadkeep/sdk';
import { screenMessages, summaryMessage } from '@threadkeep/transcript';
import { hashOf } from '@threadkeep/util';
import { LRUCache } from 'lru-cache';

/** Small enough for the room that compaction leaves free. */
const summaryTokens = (contextWindow: number): number => Math.min(4000, Math.floor(contextWindow / 16));

/** Gives views summaries of their own. */
export class Views {
  readonly #summaries = new LRUCache<string, string>({ max: 200 });

  constructor(private readonly host: Host) {}

  /** The same messages always give the same summary, so the provider's cache holds from call to call. */
  async condense(session: Snapshot, model: ModelInfo, given: readonly Message[]): Promise<Message | undefined> {
    const { host } = this;
    const provider = [...host.registered('compactionProviders').values()].findLast(({ role }) => role === 'lastResort');
    // An extract could cut a secret in two, and so hide it from the tap that removes it.
    const screened = await screenMessages(host, { session, readers: [model] }, given);
    const messages = screened.filter((message) => message !== undefined);
    if (!provider || messages.length === 0) return undefined;
    const tokenBudget = summaryTokens(model.contextWindow);
    const hash = hashOf(session.key, tokenBudget, messages);
    const params = { messages, tokenBudget, countTokens: host.use('tokenizer').countText } as Partial<CompactionParams>;
    const summary = this.#summaries.get(hash) ?? (await provider.summarize(params as CompactionParams));
    if (typeof summary !== 'string') return undefined;
    this.#summaries.set(hash, summary);
    return summaryMessage(summary);
  }
}
