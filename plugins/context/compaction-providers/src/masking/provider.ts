import type { CompactionProvider, Message, ProviderContext } from '@threadkeep/sdk';

/** A cached token costs about this much of a new one. */
const CACHE_READ_PRICE = 0.1;
/** Less than this is not worth a stub. */
const LEAST_SAVING = 30;
/** Less than this is not worth a compaction. */
const LEAST_TOTAL_SAVING = 2000;
/** What the latest results may take of the room for kept messages. */
const RECENT_SHARE = 0.15;
/** A masked context that takes more of that room is summarised too, since every request pays for it. */
const ENOUGH_SHARE = 0.75;

interface Options {
  keepResults: number;
  keepTools: readonly string[];
}

const sum = (messages: readonly Message[], count: (message: Message) => number): number =>
  messages.reduce((total, message) => total + count(message), 0);

function toolsOf(message: Message): string[] {
  if (message.role === 'toolResult') return [message.toolName];
  return message.role === 'assistant'
    ? message.content.flatMap((block) => (block.type === 'toolCall' ? block.name : []))
    : [];
}

/** The tool calls and results before the latest few, which the agent is still working with. */
function oldToolOutput(messages: readonly Message[], context: ProviderContext, options: Options): Message[] {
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
function hasPaidOff(messages: readonly Message[], old: readonly Message[], context: ProviderContext): boolean {
  const [first, last] = [messages.indexOf(old[0] as Message), messages.indexOf(old.at(-1) as Message)];
  const isOld = new Set(old);
  let oldTokens = 0;
  let reread = 0;
  for (const message of messages.slice(first, last + 1)) {
    if (message.role === 'assistant') reread += oldTokens;
    if (isOld.has(message)) oldTokens += context.countMaskable(message);
  }
  const resent = sum(messages.slice(first), context.countMessage) - oldTokens;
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

export function maskingProvider(options: Options): CompactionProvider {
  return {
    id: 'masking',
    label: 'Stubs in place of old tool output, and a summary only when that is not enough',

    isDue(context) {
      const { messages } = context;
      const old = oldToolOutput(messages, context, options);
      const isWorthIt = sum(old, context.countMaskable) >= LEAST_TOTAL_SAVING;
      return isWorthIt && !isThinkingMidTurn(messages) && hasPaidOff(messages, old, context);
    },

    summarize(params) {
      const { messages, kept, reason, keptBudget, countMessage, countMaskable } = params;
      const all = [...messages, ...kept];
      const mask = oldToolOutput(all, params, options);
      const isEnough =
        mask.length > 0 && sum(all, countMessage) - sum(mask, countMaskable) <= keptBudget * ENOUGH_SHARE;
      // A person who asks for a compaction wants a summary, and masks take nothing off a file.
      const needsSummary = !isEnough || reason === 'manual' || reason === 'bytes';
      return needsSummary ? { mask } : { mask, keepFrom: all[0] };
    },
  };
}
