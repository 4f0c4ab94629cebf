import { type Exchange, type Message, type ModelRequest, type Tokenizer } from '@threadkeep/sdk';
import { history, unansweredItems, withholdEntry } from '@threadkeep/transcript';
import type { Reading } from './gauge.js';
import { overflowError } from './shortfall.js';

const MAX_SUMMARISED_WINDOWS = 2;
const EARLIER_LEFT_OUT =
  'An earlier message is too large for the model. It is saved, and left out of the conversation.';
const PLACEHOLDER = '[A message is left out here, because it was too large. It is stored.]';

/**
 * Takes unanswered messages above `maxTokens` out of the context, so that later ones need not wait for
 * their summary. Fails if the message being answered is one of them, and otherwise tells whether there were any.
 */
export async function withholdTooLarge(
  exchange: Exchange,
  reading: Reading,
  { maxTokens, explain }: { maxTokens: number; explain: (tokens: number) => string },
  tokenizer: Tokenizer,
): Promise<boolean> {
  const { session, ownModel } = exchange;
  const last = history(session.branch).findLast((message) => message.role !== 'compactionSummary');
  // Within a tool loop the message has been read, and a compaction may summarise it.
  if (last?.role !== 'user') return false;
  // The sender of an earlier one was never told that it is too large, so it is summarised if a few calls can do that.
  const limitFor = (message: Message): number =>
    message === last ? maxTokens : MAX_SUMMARISED_WINDOWS * reading.budget.contextWindow;
  const tooLarge = unansweredItems(session.branch).filter(
    ({ message }) => message.role === 'user' && tokenizer.countMessage(message) > limitFor(message),
  );
  if (tooLarge.length === 0) return false;
  // It may well fit the session's own model.
  const isForGood = !ownModel;
  if (isForGood)
    await session.commit({
      append: [
        withholdEntry(
          tooLarge.map(({ entry }) => entry),
          PLACEHOLDER,
        ),
      ],
    });
  if (!tooLarge.some(({ message }) => message === last)) {
    if (isForGood) void exchange.notify(EARLIER_LEFT_OUT);
    return isForGood;
  }
  throw overflowError(
    `${explain(tokenizer.countMessage(last))} It is saved${isForGood ? ', and left out of the conversation' : ''}; send it in parts.`,
  );
}

export function isMostlyLastMessage({ messages }: ModelRequest): boolean {
  const last = messages.at(-1);
  return last?.role === 'user' && JSON.stringify(last).length > JSON.stringify(messages).length / 2;
}
