// What to do about a prompt that does not fit, as pure functions. `recovery.ts` acts on them.
import {
  type FailureOptions,
  modelName,
  type Shape,
  ThreadkeepError,
  type ViewChange,
  type ViewEntry,
  type ViewPlan,
} from '@threadkeep/sdk';
import { fairShare } from '@threadkeep/summarize';
import {
  type CompactionTarget,
  MIN_SUMMARY_TOKENS,
  safeBoundaries,
  textOf,
  unansweredEntries,
} from '@threadkeep/transcript';
import { formatCount } from '@threadkeep/util';
import { type Measurement, promptSize, targetFor } from './measure.js';

/** The words around a summary in a request. */
const SUMMARY_FRAME_TOKENS = 60;
/** The share of the room under the threshold that the results of one round of tool calls may take. */
const RESULTS_SHARE = 0.4;
const MIN_RESULT_TOKENS = 60;
const MAX_SUMMARISED_WINDOWS = 2;
/** Compactions for one model call. */
export const MAX_COMPACTIONS = 3;
const TOO_LARGE = '[A message is left out here, because it was too large. It is stored.]';
/** The remedy of withholding an earlier message. */
export const MESSAGE_LEFT_OUT = 'a message left out';

/** A prompt that does not fit. */
export interface Overflow {
  measured: Measurement;
  /** What the provider said, if it refused the prompt. Our count was then too low. */
  refusal?: string;
  /** The provider refused the request's bytes, and most of them are the last message's. */
  isAboutMessage: boolean;
  /** The model is only passing through, as a fallback is. */
  isPassing: boolean;
  /** How many compactions were made for this call already. */
  compactions: number;
  /** The last message is the user's, and not a tool's result. */
  endsInRequest: boolean;
}

/** Nothing is stored for a model that is only passing through, nor for a message that may turn out never to fit. */
export const isTemporary = ({ isPassing, isAboutMessage }: Overflow): boolean => isPassing || isAboutMessage;

export const overflowError = ({ refusal }: Overflow, reason: string, options?: FailureOptions): ThreadkeepError =>
  new ThreadkeepError('CONTEXT_OVERFLOW', refusal ? `${reason} ${refusal}` : reason, options);

export const describeWindow = ({ budget, model }: Measurement): string =>
  `the ${formatCount(budget.contextWindow)}-token window of ${modelName(model)}`;

export const describeDeadEnd = ({ measured, compactions }: Overflow): string =>
  compactions >= MAX_COMPACTIONS
    ? `After ${MAX_COMPACTIONS} compactions the prompt still does not fit ${describeWindow(measured)}.`
    : `The prompt does not fit ${describeWindow(measured)}, and nothing is left to compact.`;

const freeTokens = ({ budget, overhead }: Measurement): number => budget.promptLimit - overhead - SUMMARY_FRAME_TOKENS;

/** A refused prompt is at least as large as the window, whatever we counted. */
const actualSize = ({ measured, refusal }: Overflow): number =>
  Math.max(promptSize(measured), refusal ? measured.budget.contextWindow : 0);

/** The sizes to compact to, once shortening has saved some tokens. Each further compaction keeps half as much. */
export function overflowTarget(overflow: Overflow, saved: number): CompactionTarget {
  const { measured, compactions, endsInRequest } = overflow;
  const full = targetFor({ ...measured, messageTokens: measured.messageTokens - saved }, actualSize(overflow) - saved);
  const shrink = 2 ** -compactions;
  const leastSummary = Math.min(MIN_SUMMARY_TOKENS, full.summaryTokens);
  return {
    ...full,
    keepTokens: full.keepTokens * shrink,
    maxTokens: full.maxTokens * shrink,
    summaryTokens: Math.floor(Math.max(leastSummary, full.summaryTokens * shrink)),
    lastBlockTokens: endsInRequest ? Infinity : (freeTokens(measured) - full.summaryTokens) * shrink,
  };
}

/** The longest start and end of a result that have at most `maxTokens`. A result of images alone keeps nothing. */
function shortenedTo(maxTokens: number, result: ViewEntry): Shape {
  let shape: Shape = { show: 'shortened', head: 0, tail: 0 };
  let chars = textOf(result.shown).length;
  for (let tokens = result.shownTokens; tokens > maxTokens && chars > 0; tokens = result.tokensAs(shape)) {
    chars = Math.floor(((chars * maxTokens) / tokens) * 0.95);
    shape = { show: 'shortened', head: Math.ceil(chars * 0.7), tail: Math.floor(chars * 0.3) };
  }
  return shape;
}

/** Shortens the results of each round of tool calls that has more than `roundTokens` of them. */
function shortenOversized(
  entries: readonly ViewEntry[],
  roundTokens: number,
): { changes: ViewChange[]; saved: number } {
  const boundaries = safeBoundaries(entries.map(({ shown }) => shown));
  const changes: ViewChange[] = [];
  let saved = 0;
  boundaries.forEach((start, index) => {
    const round = entries.slice(start, boundaries[index + 1]);
    const results = round.filter(({ shown, shape }) => shown.role === 'toolResult' && shape.show !== 'withheld');
    const sizes = results.map(({ shownTokens }) => shownTokens);
    const share = Math.max(MIN_RESULT_TOKENS, fairShare(sizes, roundTokens));
    for (const result of results.filter(({ shownTokens }) => shownTokens > share)) {
      const shape = shortenedTo(share, result);
      changes.push({ id: result.id, ...shape });
      saved += result.shownTokens - result.tokensAs(shape);
    }
  });
  return { changes, saved };
}

/**
 * Withholds unanswered messages that are too large, so that later ones need not wait for their summary. If the
 * message being answered is over `maxTokens`, the plan ends the exchange with the error that `explain` words.
 */
function withholdTooLarge(
  entries: readonly ViewEntry[],
  overflow: Overflow,
  maxTokens: number,
  explain: (tokens: number) => string,
): ViewPlan | undefined {
  // Within a tool loop the message has been read, and a compaction may summarise it.
  if (!overflow.endsInRequest) return undefined;
  const last = entries.at(-1);
  // The sender of an earlier one was never told that it is too large, so it is summarised if a few calls can do that.
  const maxEarlier = MAX_SUMMARISED_WINDOWS * overflow.measured.budget.contextWindow;
  const tooLarge = unansweredEntries(entries).filter(
    (entry) => entry.message.role === 'user' && entry.shownTokens > (entry === last ? maxTokens : maxEarlier),
  );
  // A message that is too large for a passing model may well fit the session's own.
  const changes = overflow.isPassing
    ? []
    : tooLarge.map(({ id }): ViewChange => ({ id, show: 'withheld', text: TOO_LARGE }));
  if (!last || !tooLarge.includes(last)) return changes.length > 0 ? { changes, remedy: MESSAGE_LEFT_OUT } : undefined;
  const fate = changes.length > 0 ? 'It is saved, and left out of the conversation' : 'It is saved';
  return { changes, error: overflowError(overflow, `${explain(last.shownTokens)} ${fate}; send it in parts.`) };
}

/** What the view can do about an overflow. A plan with no remedy and no error leaves the rest to a compaction. */
export function planRoom(entries: readonly ViewEntry[], overflow: Overflow, canCompact: boolean): ViewPlan | undefined {
  const { measured, refusal } = overflow;
  const { budget, overhead } = measured;
  if (freeTokens(measured) <= MIN_SUMMARY_TOKENS) {
    const reason = `The system prompt and tools take ${formatCount(overhead)} tokens, which leaves no room in ${describeWindow(measured)}. Shorten AGENTS.md or use a larger model.`;
    return { error: overflowError(overflow, reason) };
  }

  // The summary does not give way to one message: what it dropped would be gone from every later turn.
  const largestMessage = freeTokens(measured) - budget.summaryTokens;
  const explain = (tokens: number): string =>
    `The message has about ${formatCount(tokens)} tokens, too many for ${describeWindow(measured)}.`;
  const withheld = withholdTooLarge(entries, overflow, largestMessage, explain);
  if (withheld) return withheld;

  const { changes, saved } = shortenOversized(entries, (budget.threshold - overhead) * RESULTS_SHARE);
  if (saved > 0 && isTemporary(overflow)) return { changes, store: 'never', remedy: 'trims' };
  const fits = actualSize(overflow) - saved <= (refusal ? budget.threshold : budget.promptLimit);
  if (saved > 0) return { changes, remedy: fits ? 'trims' : undefined };
  if (canCompact && overflow.compactions < MAX_COMPACTIONS) return undefined;

  // The provider may count a message as far larger than we do. If one is most of the prompt, it must not fail later turns too.
  const suspectTokens = overflow.isAboutMessage ? 0 : measured.messageTokens / 2;
  const blame = (): string => `The message is too large for ${modelName(measured.model)}.`;
  return (
    withholdTooLarge(entries, overflow, suspectTokens, blame) ?? {
      error: overflowError(overflow, describeDeadEnd(overflow)),
    }
  );
}
