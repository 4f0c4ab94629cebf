import { type Exchange, messageOf } from '@threadkeep/sdk';
import { history, sinceLastRewrite } from '@threadkeep/transcript';
import { carriedBy, stateFor } from './carried.js';
import { Copies } from './copies.js';
import { type Reading, targetFor } from './gauge.js';
import { Masks } from './masks.js';
import type { Parts } from './parts.js';

/** Kept from call to call, since copying the whole context before each request would slow every turn. */
const copies = new Copies();

/** Whether the chosen provider asks for a compaction now. It gets at most one for each response of the model. */
export function isRequested({ host, settings, compactions }: Parts, { session }: Exchange, reading: Reading): boolean {
  const { key, branch } = session;
  const provider = host.registered('compactionProviders').get(settings.provider ?? '');
  if (!provider?.isDue || compactions.isPaused(key, 'provider')) return false;
  if (!history(sinceLastRewrite(branch)).some(({ role }) => role === 'assistant')) return false;

  const masks = new Masks(host, branch, reading.toolNames);
  const items = new Map(masks.items.map((item) => [item.message, item]));
  try {
    const answer = provider.isDue({
      messages: [...items.keys()].map(copies.of),
      state: stateFor(carriedBy(branch), provider.id),
      keptBudget: targetFor(reading, reading.size.tokens).maxTokens,
      countMessage: (message) => host.use('tokenizer').countMessage(copies.original(message)),
      countMaskable: (message) => masks.saving(items.get(copies.original(message))),
    });
    if (typeof answer !== 'object' || !answer) return Boolean(answer);
    void Promise.resolve(answer).catch(() => {});
    throw new Error('It must return true or false, at once.');
  } catch (error) {
    host.log.warn({ sessionKey: key }, `isDue of compaction provider "${provider.id}" failed: ${messageOf(error)}`);
    return false;
  }
}
