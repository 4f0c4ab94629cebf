import {
  type CompactionParams,
  definePlugin,
  type Message,
  type Plugin,
  ThreadkeepError,
  timeZone,
} from '@threadkeep/sdk';
import { isInvented, summarizeInStages, summaryBody } from '@threadkeep/summarize';
import { isUserRequest, summaryMessage, textOf } from '@threadkeep/transcript';
import { BUNDLED } from '@threadkeep/util';

const DATE_HEADING = /^#+\s*(\d{4}-\d\d-\d\d)\b/;
const BULLET = /^\s*(?:[-*•]|\d+[.)])\s+/;

/** Whether an answer has the form of notes. A model that declines, or goes on chatting, writes no list. */
export const isList = (answer: string): boolean => answer.split('\n').some((line) => BULLET.test(line));

const noteOf = (line: string): string => `- ${line.replace(BULLET, '').trim()}`;

/**
 * An answer without the earlier notes that it opens with, if it repeats them to their end. Any other repeat
 * stays, since a note that is made again may undo a change.
 */
function withoutReplay(lines: readonly string[], earlier: string): readonly string[] {
  const old = earlier.split('\n');
  const firstNew = lines.findIndex((line) => line.trim() && !line.startsWith('#') && !old.includes(noteOf(line)));
  const end = lines.slice(0, firstNew < 0 ? undefined : firstNew).findIndex((line) => noteOf(line) === old.at(-1));
  return lines.slice(end + 1);
}

/** A model's answer as lists under the dates of `days`. The dates are ours: a line under any other heading goes under their whole range. */
export function datedNotes(answer: string, days: readonly string[], earlier: string): string {
  const range = [...new Set([days[0], days.at(-1)])].join(' to ');
  const sections = new Map<string, string[]>();
  let heading = range;
  for (const line of withoutReplay(answer.split('\n'), earlier)) {
    if (line.startsWith('#')) {
      const day = DATE_HEADING.exec(line)?.[1] ?? '';
      heading = days.includes(day) ? day : range;
      continue;
    }
    const note = noteOf(line);
    const others = sections.get(heading)?.filter((each) => each !== note) ?? [];
    if (/[\p{L}\p{N}]/u.test(note)) sections.set(heading, [...others, note]);
  }
  return [...sections].map(([date, notes]) => [`## ${date}`, ...notes].join('\n')).join('\n\n');
}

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
    messages: [summaryMessage(notes)],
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

/** Registers `observations`, which adds dated notes at each compaction and condenses them only when they are full. */
export const compactionObservations: Plugin = definePlugin({
  name: 'compaction-observations',
  ...BUNDLED,
  // The date-time plugin describes it.
  config: { 'agents.defaults.userTimezone': timeZone.optional() },
  setup(api) {
    api.registerCompactionProvider({
      id: 'observations',
      label: 'Dated notes by the model, added to and seldom condensed',
      summarize(params) {
        const dates = new Intl.DateTimeFormat('sv', { timeZone: api.config['agents.defaults.userTimezone'] });
        return observe(params, (message) => dates.format(message.timestamp || 0));
      },
    });
  },
});
