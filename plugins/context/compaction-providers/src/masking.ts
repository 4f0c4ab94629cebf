import {
  type CompactionProvider,
  definePlugin,
  type Message,
  type Plugin,
  type View,
  type ViewPlan,
  z,
} from '@threadkeep/sdk';
import { maskFor, toolCalls } from '@threadkeep/transcript';
import { BUNDLED } from '@threadkeep/util';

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

/** A message, its size, and what a mask would take off that. */
interface Weighed {
  message: Message;
  tokens: number;
  saving: number;
}

function toolsOf(message: Message): string[] {
  return message.role === 'toolResult' ? [message.toolName] : toolCalls(message).map(({ name }) => name);
}

const savingOf = (all: readonly Weighed[]): number => all.reduce((sum, { saving }) => sum + saving, 0);
const tokensOf = (all: readonly Weighed[]): number => all.reduce((sum, { tokens }) => sum + tokens, 0);

/** The tool calls and results before the latest few, which the agent is still working with. */
function oldToolOutput<Item extends Weighed>(all: readonly Item[], keptBudget: number, options: Options): Item[] {
  let results = options.keepResults;
  let tokens = keptBudget * RECENT_SHARE;
  const newestOld = all.findLastIndex(({ message, saving }) => {
    tokens -= saving;
    if (message.role === 'toolResult') results--;
    return tokens < 0 || results < 0;
  });
  const isKept = (message: Message): boolean => toolsOf(message).some((name) => options.keepTools.includes(name));
  return all.slice(0, newestOld + 1).filter(({ message, saving }) => saving >= LEAST_SAVING && !isKept(message));
}

/**
 * A mask costs the cache from that message on, once, and saves a little on each later request. So it is made
 * when old output has been read from the cache for as much as losing the cache would cost.
 */
function hasPaidOff(all: readonly Weighed[], old: readonly Weighed[]): boolean {
  const isOld = new Set(old);
  const changed = all.slice(all.findIndex((item) => isOld.has(item)));
  let oldTokens = 0;
  let reread = 0;
  for (const item of changed.slice(0, changed.findLastIndex((each) => isOld.has(each)) + 1)) {
    if (item.message.role === 'assistant') reread += oldTokens;
    if (isOld.has(item)) oldTokens += item.saving;
  }
  return (reread + oldTokens) * CACHE_READ_PRICE >= (tokensOf(changed) - oldTokens) * (1 - CACHE_READ_PRICE);
}

/** Some providers bind thinking to the prompt, so a mask would turn it off for the rest of the turn. */
function isThinkingMidTurn(all: readonly Weighed[]): boolean {
  const turn = all.slice(all.findLastIndex(({ message }) => message.role === 'user') + 1);
  const isSigned = ({ message }: Weighed): boolean =>
    message.role === 'assistant' &&
    message.content.some((block) => block.type === 'thinking' && block.thinkingSignature);
  return turn.at(-1)?.message.role === 'toolResult' && turn.some(isSigned);
}

const isEnough = (all: readonly Weighed[], old: readonly Weighed[], keptBudget: number): boolean =>
  old.length > 0 && tokensOf(all) - savingOf(old) <= keptBudget * ENOUGH_SHARE;

/** Every message is weighed before each request. */
const savings = new WeakMap<Message, number>();

/** Masks old tool output once that has paid off, or at the threshold. If masks are not enough, it asks for a summary instead. */
export function planMasks({ entries, budget, readTool }: View, options: Options): ViewPlan | undefined {
  // The model has yet to act on its latest response and on what follows.
  const firstUnread = entries.findLastIndex(({ shown }) => shown.role === 'assistant');
  const all = entries.map((entry, index) => {
    const { id, shown: message, shape, shownTokens: tokens } = entry;
    const mayMask = index < firstUnread && toolsOf(message).length > 0 && !['stub', 'withheld'].includes(shape.show);
    if (mayMask && !savings.has(message)) savings.set(message, tokens - entry.tokensAs(maskFor(id, readTool)));
    return { id, message, tokens, saving: mayMask ? Math.max(0, savings.get(message) ?? 0) : 0 };
  });
  const keptBudget = Math.max(budget.keepRecentTokens, (budget.threshold - budget.overhead) * KEPT_SHARE);
  const old = oldToolOutput(all, keptBudget, options);
  const isWorthIt = savingOf(old) >= LEAST_TOTAL_SAVING && !isThinkingMidTurn(all) && hasPaidOff(all, old);
  if (!isWorthIt && budget.size <= budget.threshold) return undefined;
  // The summary brings its masks with it, so that the cache is lost once and not twice.
  if (!isEnough(all, old, keptBudget)) return { summarize: isWorthIt };
  return { changes: old.map(({ id }) => ({ id, ...maskFor(id, readTool) })) };
}

export function maskingProvider(options: Options): CompactionProvider {
  return {
    id: 'masking',
    label: 'Stubs in place of old tool output, and a summary only when that is not enough',
    summarize({ messages, kept, reason, keptBudget, countMessage, countMaskable }) {
      const weigh = (message: Message): Weighed => ({
        message,
        tokens: countMessage(message),
        saving: countMaskable(message),
      });
      const all = [...messages, ...kept].map(weigh);
      const old = oldToolOutput(all, keptBudget, options);
      const mask = old.map(({ message }) => message);
      // A person who asks for a compaction wants a summary, and masks take nothing off a file.
      const needsSummary = !isEnough(all, old, keptBudget) || reason === 'manual' || reason === 'bytes';
      return needsSummary ? { mask } : { mask, keepFrom: all[0]?.message };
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
