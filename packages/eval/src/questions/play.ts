// Plays an exam's session with one provider, and tells that provider's own work from the host's.
import type { Kernel } from '@threadkeep/kernel';
import { dateTime, memoryFlush, tokenizer, trialKey } from '@threadkeep/library/internal';
import {
  type ContextOptions,
  definePlugin,
  type Message,
  type ModelInfo,
  type Plugin,
  type Tokenizer,
} from '@threadkeep/sdk';
import { withoutAppendix } from '@threadkeep/summarize';
import { outgoingItems, toModelMessage } from '@threadkeep/transcript';
import { hashOf, memoized } from '@threadkeep/util';
import { RECORDED_MODEL, shownText } from '../messages.js';
import { type Bill, billFor } from '../player/bill.js';
import type { Player } from '../player/player.js';
import type { Exam } from './exam.js';
import { fetchFor } from './fetching.js';
import type { OwnWork } from './grade.js';

/** How one provider did in one session. */
export interface Played {
  work: OwnWork;
  /** For each question, what could be fetched with the provider's pointers and tools. */
  fetched: string[];
  bill: Bill;
  /** The messages before this index went through the summary of a fallback. */
  forfeitedBefore: number;
  compactions: number;
  /** The compactions that failed, or in which another provider stood in. */
  fallbacks: number;
  /** The built-in providers that it left its summaries to. */
  summarizedBy: string[];
}

export interface Entrant {
  kernel: Kernel;
  player: Player;
  provider: string;
  /** The model that providers are given, if there is one. */
  summarizer?: ModelInfo;
  signal: AbortSignal;
}

/** What a provider has to beat, and the least that a session can cost. */
export const TAIL_ONLY = 'tail only';

const tailOnly = definePlugin({
  name: 'eval-baseline',
  setup: (api) => api.registerCompactionProvider({ id: TAIL_ONLY, label: 'Nothing', summarize: () => '## Omitted' }),
});

/** Each provider plays copies of the same messages, and counting them again would take a third of the time. */
export function rememberingCounts({ countText, countMessage }: Tokenizer): Tokenizer {
  const byContent = new Map<string, number>();
  const remembered = memoized((message: Message) => {
    const key = hashOf(message.role, toModelMessage(message)?.content);
    const tokens = byContent.get(key) ?? countMessage(message);
    byContent.set(key, tokens);
    return tokens;
  });
  return { countText, countMessage: remembered };
}

/** The user's plugins, less one that would call a model whatever the provider, and one that would date a recording today. */
export function pluginsForPlay(plugins: readonly Plugin[], counter: Tokenizer): Plugin[] {
  const shared: Plugin = { ...tokenizer, setup: (api) => api.provide('tokenizer', counter) };
  const kept = plugins.filter((plugin) => ![memoryFlush, dateTime].includes(plugin));
  return [...kept.map((plugin) => (plugin === tokenizer ? shared : plugin)), tailOnly];
}

/** The summariser plays the session's own model if it has the room, so that it can be read from the cache. */
export function modelFor({ kernel, player, summarizer }: Entrant, contextWindow: number): ContextOptions['model'] {
  if (!summarizer || summarizer.contextWindow < contextWindow) return { ...RECORDED_MODEL, contextWindow };
  return {
    ...summarizer,
    contextWindow,
    async complete(request, options) {
      const response = await kernel.use('models').complete({ ...request, model: summarizer }, options);
      return player.bill(request, response, kernel.use('tokenizer'));
    },
  };
}

export async function playSession(entrant: Entrant, { session, probes }: Exam): Promise<Played> {
  const { kernel, player, signal } = entrant;
  const options = { key: trialKey(), model: modelFor(entrant, session.contextWindow), signal };
  const playback = await player.play(kernel, session.messages, options);
  const { marks, failedCompactions, places } = playback;

  const byOthers = marks.filter(({ provider, degraded }) => degraded || provider !== entrant.provider);
  const lastByOthers = byOthers.at(-1);
  const items = outgoingItems((await kernel.read(options.key)).branch);
  const first = items[0]?.entry;
  const isOwnSummary = first?.type === 'compaction' && lastByOthers !== marks.at(-1);
  const old = items.filter(({ entry }) => (places.get(entry.id) ?? Infinity) < session.horizon);
  const summary = isOwnSummary ? withoutAppendix(first.summary) : '';
  const stored = new Map([...places].map(([id, place]) => [id, session.messages[place] as Message]));
  const questions = probes.map(({ question }) => question.text);
  return {
    work: { summary, messages: old.map(({ message }) => shownText(message)) },
    fetched: await fetchFor(questions, summary, stored, { ...entrant, route: await kernel.resolve(options.key) }),
    forfeitedBefore: lastByOthers ? (places.get(lastByOthers.firstKeptEntryId) ?? Infinity) : 0,
    bill: billFor([playback], options.model),
    compactions: marks.length,
    fallbacks: byOthers.length + failedCompactions,
    summarizedBy: marks.flatMap(({ summarizedBy }) => summarizedBy ?? []),
  };
}
