import { type CompactionParams, type Message, ThreadkeepError } from '@threadkeep/sdk';
import { isInvented, summarizeInStages, summaryBody } from '@threadkeep/summarize';
import { isUserRequest, textOf } from '@threadkeep/transcript';
import { datedNotes, isList } from './notes.js';

/** Shares of the budget. The notes are `full` a little early, since the safeguard may quote rules in the same room. */
const SHARE = { added: 0.2, condensed: 0.3, full: 0.85 };
const MAX_MARKED_DAYS = 30;
const MARK_CHARS = 40;

const OBSERVE = `Take notes on the conversation, for an agent that will no longer see it. Note what the user said about themselves and their work, their rules, what was decided or changed, what was found or finished, and what is still to do. Write one short sentence on each line, starting with "- ", with names, numbers and identifiers exactly as they were given. When something has changed, give the new value and say that it replaces the old one. Do not repeat notes that the conversation starts with. Write in the user's language, and leave out passwords and keys. Output the notes and nothing else.`;
const CONDENSE = `The history is a list of dated notes. Shorten it, and keep its form: headings such as "## 2031-05-20", oldest first, each with a list. Merge what belongs together, drop what a later note replaces or finishes, and keep every rule and every open task.`;

/** The model is shown no times, so it is told where each day starts. */
function markDays(messages: readonly Message[], dayOf: (message: Message) => string): string {
  const firsts = new Map<string, string>();
  for (const message of messages.filter(isUserRequest)) {
    if (!firsts.has(dayOf(message))) firsts.set(dayOf(message), textOf(message).slice(0, MARK_CHARS));
  }
  if (firsts.size < 2 || firsts.size > MAX_MARKED_DAYS) return '';
  const marks = [...firsts].map(([day, start]) => `## ${day} is from the message that starts ${JSON.stringify(start)}`);
  return ['Put the notes under the heading of their day.', ...marks].join('\n');
}

async function requireNotes(answer: string, params: CompactionParams): Promise<string> {
  if (!isList(answer)) throw new ThreadkeepError('SUMMARY_FAILED', 'The model replied instead of taking notes.');
  if (await isInvented(answer, params))
    throw new ThreadkeepError('SUMMARY_FAILED', 'The notes say what the conversation does not.');
  return answer;
}

async function condense(notes: string, params: CompactionParams): Promise<string> {
  const shorter = await summarizeInStages({
    ...params,
    messages: [{ role: 'compactionSummary', summary: notes, tokensBefore: 0, timestamp: 0 }],
    previousSummary: undefined,
    customInstructions: CONDENSE,
    tokenBudget: params.tokenBudget * SHARE.condensed,
  });
  return requireNotes(shorter, params);
}

/** The earlier notes word for word, and then the new ones. What a model does not rewrite, it cannot wear away. */
export async function observe(params: CompactionParams, dayOf: (message: Message) => string): Promise<string> {
  const { messages, kept, conversation, previousSummary = '', tokenBudget, countTokens, ask } = params;
  const earlier = summaryBody(previousSummary);
  // From its cache the model reads the kept messages too.
  const read = conversation ? [...messages, ...kept] : messages;
  const question = [OBSERVE, markDays(read, dayOf), params.userInstructions].filter(Boolean).join('\n\n');
  const answer = await ask(question, { maxTokens: tokenBudget * SHARE.added });
  const added = datedNotes(await requireNotes(answer, params), [...new Set(read.map(dayOf))], earlier);
  if (!added) return earlier;
  const isFull = earlier && countTokens(`${earlier}\n\n${added}`) > tokenBudget * SHARE.full;
  return `${isFull ? await condense(earlier, params) : earlier}\n\n${added}`.trim();
}
