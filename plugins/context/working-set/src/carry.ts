// What the agent needs in order to keep its place is quoted after each summary, whoever wrote that and however well.
import type { Carryover, Message } from '@threadkeep/sdk';
import { hideCredentials, statedRules } from '@threadkeep/summarize';
import { escapeTags, excerpt, isUserRequest, renderMessage, textOf } from '@threadkeep/transcript';
import { firstThatFit, namesIn, namesOf, nameTokens } from './names.js';
import { fingerprintOf, stayingPins } from './rereads.js';
import { isWrittenPlan, type ToolUse, toolUses, topicOf } from './roles.js';
import type { Settings } from './settings.js';
import { carriedStateIn, NAME, type Note, rowStateOf } from './state.js';

interface Section {
  heading: string;
  /** Of the budget. A section takes no more, and the first ones take theirs first. */
  share: number;
  separator?: string;
  /** The agent can go on without it. */
  isAid?: boolean;
}

const SECTIONS: Record<Note['kind'], Section> = {
  rule: { heading: 'The user’s rules, oldest first', share: 0.1 },
  plan: { heading: 'The latest plan before this point', share: 0.25 },
  answer: { heading: 'What the user answered through a tool', share: 0.1 },
  task: { heading: 'The user’s longer messages, oldest first', share: 0.06 },
  change: { heading: 'Files that you changed', share: 0.05 },
  instructions: { heading: 'Instructions that you loaded', share: 0.4 },
  reread: { heading: 'Results that you are working with, from when you fetched them', share: Infinity },
  request: { heading: 'What the user said, oldest first', share: 0.02, isAid: true },
  read: { heading: 'Other files that you looked at', share: 0.015, isAid: true },
  call: { heading: 'Calls that you made more than once', share: 0.03, isAid: true },
  name: { heading: 'Names from your work', share: 0.1, separator: ' ', isAid: true },
};

/** A longer message of the user's may be the task that the short ones only confirm or steer. */
const REQUEST_CHARS = 600;
const TASK_CHARS = 4000;
const CALL_CHARS = 300;
/** Two calls that start with so many of the same words are the same call. */
const CALL_WORDS = 12;
const MOST_FINGERPRINTS = 300;
/** For each kind. It bounds what is stored with each summary. */
const MOST_NOTES = 1000;

const quoteUse = ({ call, result }: ToolUse): string =>
  hideCredentials(
    `${escapeTags(`You called ${call.name} ${JSON.stringify(call.arguments)}`)}\n${renderMessage(result).trimEnd()}`,
  );

const line = (text: string): string => escapeTags(hideCredentials(text)).replace(/\s+/g, ' ');

function notesOnUse(use: ToolUse, from: string | undefined): Note[] {
  const { role: kind, paths, call, result, isPartial } = use;
  const files = (filed: Note['kind']): Note[] => paths.map((path) => ({ kind: filed, topic: line(path) }));
  if (kind === 'output') return result.isError ? [] : files('read');
  if (kind === 'change') return files(kind);
  const note = { kind, topic: kind === 'answer' ? call.id : line(topicOf(use)), text: quoteUse(use), from, isPartial };
  return kind === 'plan' ? [note, ...files('change')] : [note];
}

/** What the agent itself has written is what it writes again, far more often than what it only read. */
function habitsIn(messages: readonly Message[], uses: readonly ToolUse[], earlier: readonly Note[]): Note[] {
  const seen = new Set(earlier.map(({ topic }) => topic));
  const calls = uses.flatMap(({ call, paths }): Note[] => {
    const made = `${call.name} ${JSON.stringify(call.arguments)}`;
    if (made.length > CALL_CHARS || paths.length > 0) return [];
    const topic = line(made)
      .split(/[^\p{L}]+/u)
      .slice(0, CALL_WORDS)
      .join(' ');
    const isRepeat = seen.has(topic);
    seen.add(topic);
    return isRepeat ? [{ kind: 'call', topic, text: line(made) }] : [];
  });
  const names = messages.flatMap((message) => (message.role === 'toolResult' ? [] : [...namesOf(message).keys()]));
  return [...calls, ...names.map((topic): Note => ({ kind: 'name', topic }))];
}

/** The notes on the leaving messages, oldest first. */
function notesOn(
  { leaving }: Carryover,
  settings: Settings,
  earlier: readonly Note[],
  pins: Set<string>,
  requestId?: string,
): Note[] {
  const messages = leaving.map(({ message }) => message);
  const uses = toolUses(messages, settings);
  const checklist = messages.findLast((message) => message.role === 'assistant' && isWrittenPlan(textOf(message)));
  const notes: Note[] = [
    ...statedRules(messages).map((rule): Note => ({ kind: 'rule', topic: `- ${escapeTags(rule)}` })),
    ...(checklist
      ? [{ kind: 'plan', topic: '', text: `You wrote:\n${escapeTags(hideCredentials(textOf(checklist)))}` } as const]
      : []),
    ...uses.flatMap((use) => notesOnUse(use, leaving[use.resultAt]?.id)),
  ];
  if (uses.length === 0) return notes;
  for (const use of uses) {
    const topic = leaving[use.resultAt]?.id ?? '';
    if (pins.has(topic)) notes.push({ kind: 'reread', topic, text: quoteUse(use), from: topic });
  }
  for (const { id, message } of leaving) {
    if (!isUserRequest(message) || id === requestId) continue;
    const content = excerpt(hideCredentials(excerpt(textOf(message), TASK_CHARS * 4)), TASK_CHARS);
    const text = renderMessage({ ...message, content } as Message).trimEnd();
    notes.push({ kind: content.length > REQUEST_CHARS ? 'task' : 'request', topic: id, text });
  }
  return [...notes, ...habitsIn(messages, uses, earlier)];
}

/** Each topic once, where it last came up. */
function latestOf(notes: readonly Note[]): Note[] {
  const latest = new Map<string, Note>();
  for (const note of notes) {
    const key = `${note.kind} ${note.topic}`;
    latest.delete(key);
    if (note.kind === 'plan')
      for (const [other, { isPartial }] of latest) if (isPartial && other.startsWith(`${key} `)) latest.delete(other);
    latest.set(key, note);
  }
  return [...latest.values()];
}

const loadAgain = ({ topic }: Note): string => `No longer shown. Before you rely on it, load it again: ${topic}`;

/** The lines of one section, oldest first. The newest notes get the room. */
function linesOf(notes: readonly Note[], maxTokens: number, countTokens: (text: string) => number): string[] {
  const newestFirst = notes.toReversed();
  const kind = notes[0]?.kind;
  if (kind === 'instructions') {
    // Each gets its line first, so that none goes in silence.
    const lines = firstThatFit(newestFirst.map(loadAgain), maxTokens, countTokens);
    let left = maxTokens - countTokens(lines.join('\n'));
    return lines
      .map((short, index) => {
        const whole = newestFirst[index]?.text ?? short;
        const more = countTokens(whole) - countTokens(short);
        if (more > left) return short;
        left -= more;
        return whole;
      })
      .reverse();
  }
  const texts = newestFirst.map(({ topic, text = topic }) => text);
  const lines = firstThatFit(
    texts,
    maxTokens,
    kind === 'name' ? nameTokens : (text) => countTokens(text) + 1,
  ).reverse();
  // A part of a plan, an answer or a task is worth more than none.
  const isCut =
    lines.length === 0 && texts[0] && (kind === 'plan' || kind === 'answer' || kind === 'task') && maxTokens > 50;
  return isCut
    ? [excerpt(texts[0] ?? '', Math.floor(((texts[0]?.length ?? 0) * maxTokens * 0.9) / countTokens(texts[0] ?? '')))]
    : lines;
}

/** The request that the kept messages go on answering, if it is leaving. */
function runningRequest({ leaving, kept }: Carryover): Carryover['leaving'][number] | undefined {
  const last = leaving.at(-1)?.message;
  const isAnswered = last?.role === 'assistant' && last.stopReason !== 'toolUse';
  const isSuperseded = isAnswered || kept.some(({ role }) => role === 'user');
  return isSuperseded ? undefined : leaving.findLast(({ message }) => message.role === 'user');
}

/** The `carryOver` tap. */
export function carry(
  given: Carryover,
  settings: Settings,
  count: { text(this: void, text: string): number; message(this: void, message: Message): number },
): Carryover {
  const { session, leaving, kept, summary, maxTokens } = given;
  const earlier = carriedStateIn(given.state);
  const running = runningRequest(given);
  const request = running && count.message(running.message) <= maxTokens * 0.8 ? running : undefined;
  let left = maxTokens - (request ? count.message(request.message) : 0);

  const { pins, steps } = rowStateOf(session);
  const staying = stayingPins(pins, steps, settings.budgetTokens, left);
  const valid = earlier.notes.filter(({ from = '' }) => !given.outdated.includes(from));
  const all = latestOf([...valid, ...notesOn(given, settings, valid, staying, request?.id)]);
  const present = new Set([
    ...namesIn(summary).keys(),
    ...kept.flatMap((message) => (message.role === 'toolResult' ? [] : [...namesOf(message).keys()])),
  ]);
  const replaced = new Set(toolUses(kept, settings).flatMap((use) => (use.role === 'plan' ? line(topicOf(use)) : [])));
  const changed = new Set(all.flatMap(({ kind, topic }) => (kind === 'change' ? topic : [])));
  function isNeeded({ kind, topic }: Note): boolean {
    if (kind === 'name') return !present.has(topic);
    if (kind === 'read') return !changed.has(topic);
    if (kind === 'rule') return !summary.includes(topic.slice(2));
    if (kind === 'plan') return !replaced.has(topic) && !replaced.has(topic.split(' ')[0] ?? '');
    return kind !== 'reread' || staying.has(topic);
  }

  // At a small window the aids would fill all the room, and the next summary would come that much sooner.
  const aidsBudget = Math.min(settings.budgetTokens, maxTokens * 2);
  const sections: string[] = [];
  const stored: Note[] = [];
  for (const [kind, { heading, share, isAid, separator = '\n' }] of Object.entries(SECTIONS)) {
    const notes = all.filter((note) => note.kind === kind).slice(-MOST_NOTES);
    const room = Math.min((isAid ? aidsBudget : settings.budgetTokens) * share, left - count.text(heading) - 5);
    const lines = linesOf(notes.filter(isNeeded), room, count.text);
    // A long text is stored only while it is shown.
    const isShown = ({ text }: Note): boolean => text === undefined || kind === 'plan' || lines.includes(text);
    stored.push(
      ...notes.flatMap((note) => (isShown(note) ? note : kind === 'instructions' ? { ...note, text: undefined } : [])),
    );
    if (lines.length === 0) continue;
    sections.push(`## ${heading}\n${lines.join(separator)}`);
    left -= count.text(sections.at(-1) ?? '');
  }

  const messages = leaving.map(({ message }) => message);
  const prints = toolUses(messages, settings)
    .flatMap((use) => [use.callAt, use.resultAt].map((at) => fingerprintOf(messages[at] as Message, use)))
    .filter(({ hashes }) => hashes.length > 0);
  const state = { notes: stored, gone: [...earlier.gone, ...prints].slice(-MOST_FINGERPRINTS) };
  const isEmpty = state.notes.length + state.gone.length === 0;
  return {
    ...given,
    requestId: request?.id ?? given.requestId,
    notes: [...given.notes, ...sections],
    state: isEmpty ? given.state : { ...given.state, [NAME]: state },
  };
}
