import { dateTime, memoryFlush, recall, tokenizer } from '@threadkeep/library/internal';
import { definePlugin, type Plugin, type Tokenizer } from '@threadkeep/sdk';
import { toModelMessage } from '@threadkeep/transcript';
import { hashOf } from '@threadkeep/util';

/** What a provider has to beat, and the least that a session can cost. */
export const TAIL_ONLY = 'tail only';

const tailOnly = definePlugin({
  name: 'eval-baseline',
  setup: (api) => api.registerCompactionProvider({ id: TAIL_ONLY, label: 'Nothing', summarize: () => '## Omitted' }),
});

/** Each provider plays copies of the same messages, and counting them again would take a third of the time. */
export function rememberingCounts({ countText, countMessage }: Tokenizer): Tokenizer {
  const byContent = new Map<string, number>();
  const byObject = new WeakMap<object, number>();
  return {
    countText,
    countMessage(message) {
      const known = byObject.get(message);
      if (known !== undefined) return known;
      const key = hashOf(message.role, toModelMessage(message)?.content);
      const tokens = byContent.get(key) ?? countMessage(message);
      byContent.set(key, tokens);
      byObject.set(message, tokens);
      return tokens;
    },
  };
}

/** The user's plugins, less two that would call a model whatever the provider, and one that would date a recording today. */
export function pluginsForPlay(plugins: readonly Plugin[], counter: Tokenizer): Plugin[] {
  const shared: Plugin = { ...tokenizer, setup: (api) => api.provide('tokenizer', counter) };
  const kept = plugins.filter((plugin) => ![memoryFlush, recall, dateTime].includes(plugin));
  return [...kept.map((plugin) => (plugin === tokenizer ? shared : plugin)), tailOnly];
}
