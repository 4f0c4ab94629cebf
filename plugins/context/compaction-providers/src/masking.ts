import {
  type CompactionProvider,
  definePlugin,
  type Message,
  type Plugin,
  type ProviderContext,
  type View,
  type ViewEntry,
  type ViewPlan,
  z,
} from '@threadkeep/sdk';
import { maskFor, toolCalls } from '@threadkeep/transcript';
import { BUNDLED, sumOf } from '@threadkeep/util';

/** A cached token costs about this much of a new one. */
const CACHE_READ_PRICE = 0.1;
/** Less than this is not worth a stub. */
const LEAST_SAVING = 30;
/** Less than this is not worth the loss of the cache. */
const LEAST_TOTAL_SAVING = 2000;
/** The room for kept messages, as a share of that under the threshold. Compaction gives its providers the same. */
const KEPT_SHARE = 0.6;
/** What the latest results may take of the room for kept messages. */
const RECENT_SHARE = 0.15;
/** A masked context that takes more of that room is summarised too, since every request pays for it. */
const ENOUGH_SHARE = 0.75;

interface Options {
  keepResults: number;
  keepTools: readonly string[];
}

type Sizes = Omit<ProviderContext, 'state'>;

function toolsOf(message: Message): string[] {
  return message.role === 'toolResult' ? [message.toolName] : toolCalls(message).map(({ name }) => name);
}

/** The tool calls and results before the latest few, which the agent is still working with. */
function oldToolOutput(messages: readonly Message[], context: Sizes, options: Options): Message[] {
  let results = options.keepResults;
  let tokens = context.keptBudget * RECENT_SHARE;
  const newestOld = messages.findLastIndex((message) => {
    tokens -= context.countMaskable(message);
    if (message.role === 'toolResult') results--;
    return tokens < 0 || results < 0;
  });
  return messages
    .slice(0, newestOld + 1)
    .filter((message) => context.countMaskable(message) >= LEAST_SAVING)
    .filter((message) => !toolsOf(message).some((name) => options.keepTools.includes(name)));
}

/**
 * A mask costs the cache from that message on, once, and saves a little on each later request. So it is made
 * when old output has been read from the cache for as much as losing the cache would cost.
 */
function hasPaidOff(messages: readonly Message[], old: readonly Message[], context: Sizes): boolean {
  const [first, last] = [messages.indexOf(old[0] as Message), messages.indexOf(old.at(-1) as Message)];
  const isOld = new Set(old);
  let oldTokens = 0;
  let reread = 0;
  for (const message of messages.slice(first, last + 1)) {
    if (message.role === 'assistant') reread += oldTokens;
    if (isOld.has(message)) oldTokens += context.countMaskable(message);
  }
  const resent = sumOf(messages.slice(first), context.countMessage) - oldTokens;
  return (reread + oldTokens) * CACHE_READ_PRICE >= resent * (1 - CACHE_READ_PRICE);
}

/** Some providers bind thinking to the prompt, so a mask would turn it off for the rest of the turn. */
function isThinkingMidTurn(messages: readonly Message[]): boolean {
  const turn = messages.slice(messages.findLastIndex(({ role }) => role === 'user') + 1);
  const isSigned = (message: Message): boolean =>
    message.role === 'assistant' &&
    message.content.some((block) => block.type === 'thinking' && block.thinkingSignature);
  return turn.at(-1)?.role === 'toolResult' && turn.some(isSigned);
}

const isEnough = (messages: readonly Message[], old: readonly Message[], sizes: Sizes): boolean =>
  old.length > 0 &&
  sumOf(messages, sizes.countMessage) - sumOf(old, sizes.countMaskable) <= sizes.keptBudget * ENOUGH_SHARE;

/** Every message is weighed before each request. */
const savings = new WeakMap<Message, number>();

function sizesIn({ entries, budget, readTool }: View, byMessage: ReadonlyMap<Message, ViewEntry>): Sizes {
  // The model has yet to act on its latest response and on what follows.
  const unread = new Set(entries.slice(entries.findLastIndex(({ shown }) => shown.role === 'assistant')));
  return {
    keptBudget: Math.max(budget.keepRecentTokens, (budget.threshold - budget.overhead) * KEPT_SHARE),
    countMessage: (message) => byMessage.get(message)?.shownTokens ?? 0,
    countMaskable(message) {
      const entry = byMessage.get(message);
      if (!entry || unread.has(entry) || toolsOf(message).length === 0) return 0;
      if (!savings.has(message)) {
        const isHidden = ['stub', 'withheld'].includes(entry.shape.show);
        savings.set(
          message,
          isHidden ? 0 : Math.max(0, entry.shownTokens - entry.tokensAs(maskFor(entry.id, readTool))),
        );
      }
      return savings.get(message) ?? 0;
    },
  };
}

/** Masks old tool output once that has paid off, or at the threshold. If masks are not enough, it asks for a summary instead. */
export function planMasks(view: View, options: Options): ViewPlan | undefined {
  const byMessage = new Map(view.entries.map((entry) => [entry.shown, entry]));
  const messages = [...byMessage.keys()];
  const sizes = sizesIn(view, byMessage);
  const old = oldToolOutput(messages, sizes, options);
  const isWorthIt =
    sumOf(old, sizes.countMaskable) >= LEAST_TOTAL_SAVING &&
    !isThinkingMidTurn(messages) &&
    hasPaidOff(messages, old, sizes);
  if (!isWorthIt && view.budget.size <= view.budget.threshold) return undefined;
  // The summary brings its masks with it, so that the cache is lost once and not twice.
  if (!isEnough(messages, old, sizes)) return { summarize: isWorthIt };
  const ids = old.flatMap((message) => byMessage.get(message)?.id ?? []);
  return { changes: ids.map((id) => ({ id, ...maskFor(id, view.readTool) })) };
}

export function maskingProvider(options: Options): CompactionProvider {
  return {
    id: 'masking',
    label: 'Stubs in place of old tool output, and a summary only when that is not enough',
    summarize(params) {
      const { messages, kept, reason } = params;
      const all = [...messages, ...kept];
      const mask = oldToolOutput(all, params, options);
      // A person who asks for a compaction wants a summary, and masks take nothing off a file.
      const needsSummary = !isEnough(all, mask, params) || reason === 'manual' || reason === 'bytes';
      return needsSummary ? { mask } : { mask, keepFrom: all[0] };
    },
  };
}

/** Registers `masking`, which hides old tool output and summarises only when that is not enough. */
export const compactionMasking: Plugin = definePlugin({
  name: 'compaction-masking',
  ...BUNDLED,
  // The compaction plugin describes them.
  config: {
    'agents.defaults.compaction': z.object({ enabled: z.boolean().optional(), provider: z.string().optional() }),
  },
  options: z.object({
    keepResults: z.int().nonnegative().default(10).describe('How many of the latest tool results stay whole.'),
    keepTools: z.array(z.string()).default([]).describe('The tools whose calls and results are never masked.'),
  }),
  setup(api) {
    const provider = maskingProvider(api.options);
    api.registerCompactionProvider(provider);
    const { enabled = true, provider: chosen } = api.config['agents.defaults.compaction'];
    if (!enabled || chosen !== provider.id) return;
    // Nothing is stored for a model that is only passing through.
    api.on('planView', (view, { ownModel, standIn }) =>
      ownModel || standIn || view.failure ? undefined : planMasks(view, api.options),
    );
  },
});
