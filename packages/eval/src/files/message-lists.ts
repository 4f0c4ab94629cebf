import { readFile } from 'node:fs/promises';
import { basename } from 'node:path';
import { valueAt } from '@threadkeep/library/internal';
import { type Branch, type Message, messageOf, ThreadkeepError, z } from '@threadkeep/sdk';
import { toBranch } from '../messages.js';
import type { Question } from '../questions/question.js';
import { sampleTurns } from '../replay/sample.js';
import { fromOpenAi, isInstruction, openAiMessage } from './openai-messages.js';
import { openTranscript, parseJson, SESSION_FILES } from './pi.js';
import { fromLocomo, isLocomo, questionsIn } from './question-sets.js';
import { fieldsOf, quoted, Unread } from './unread.js';

/** One conversation to score on. */
export interface Conversation {
  name: string;
  branch: Branch;
  /** Present if it comes from a question set. */
  questions?: Question[];
}

const FORMATS = `${SESSION_FILES}, lists of OpenAI chat messages, question sets and LoCoMo`;
/** Beside a list of messages. The system prompt and the tools are no part of the history. */
const KNOWN_BESIDE = ['questions', 'system', 'tools', 'functions', 'tool_choice', 'response_format', 'metadata'];

const refusal = (path: string, problem: string): ThreadkeepError =>
  new ThreadkeepError(
    'NOT_A_TRANSCRIPT',
    `${path} is neither a pi transcript nor a list of OpenAI chat messages. This command reads ${FORMATS}.${problem}`,
  );

/** The conversations in a parsed file: it is one, or a list of them. */
const conversationsIn = (value: unknown): unknown[] =>
  Array.isArray(value) && valueAt(value[0], ['role']) === undefined ? value : [value];

/** The messages of a list, which may be bare or under a key. */
function messagesIn(item: unknown, path: string, index: number, unread: Unread): Message[] {
  const place = `conversation ${index + 1}`;
  const key = ['messages', 'traj'].find((name) => fieldsOf(item)[name]);
  const list = key ? fieldsOf(item)[key] : item;
  const { data, error } = z.array(openAiMessage).safeParse(list);
  if (data) {
    if (key) unread.noteFields(item, new Set([key, ...KNOWN_BESIDE]), place);
    // The system prompt is no part of the history, since it is never compacted.
    const start = data.findIndex((message) => !isInstruction(message));
    return data.flatMap((message, number) =>
      number < start ? [] : fromOpenAi(message, unread, `${place}, message ${number + 1}`),
    );
  }
  const [number, ...field] = error.issues[0]?.path ?? [];
  if (number === undefined)
    throw refusal(path, ` Its ${place} ${list === undefined ? 'is not JSON' : 'is no list of messages'}.`);
  const role = valueAt(list, [String(number), 'role']);
  const wrong = field[0] === 'role' && role ? `the role ${quoted(role)}` : `a wrong ${field.join('.') || 'shape'}`;
  throw refusal(path, ` Its ${place} has ${wrong} in message ${Number(number) + 1}.`);
}

export function sampleConversation(): Conversation {
  const messages = sampleTurns().flatMap(({ message, steps }): Message[] => [
    { role: 'user', content: message.text, timestamp: 0 },
    ...steps.flatMap(({ response, results }) => [response, ...results]),
  ]);
  return { name: 'the bundled sample', branch: toBranch(messages) };
}

/** A pi transcript, or question sets and OpenAI-style message lists as JSON or as one JSON value to a line. */
export async function readConversations(path: string): Promise<Conversation[]> {
  const name = basename(path);
  const text = new TextDecoder().decode(
    await readFile(path).catch((error: unknown) =>
      Promise.reject(new ThreadkeepError('NOT_A_TRANSCRIPT', `Cannot read ${path}: ${messageOf(error)}.`)),
    ),
  );
  const lines = text.split('\n').filter((line) => line.trim());
  const isPi = lines
    .slice(0, 5)
    .map(parseJson)
    .some((record) => valueAt(record, ['type']) === 'session' || valueAt(record, ['message', 'role']));
  if (isPi) return [{ name, branch: (await openTranscript(path, FORMATS)).branch }];

  const items = conversationsIn(parseJson(text) ?? lines.map(parseJson));
  if (items.length === 0) throw new ThreadkeepError('NOTHING_TO_SCORE', `${path} holds no conversation.`);
  const unread = new Unread();
  const conversations = items.map((item, index) => {
    const where = `Conversation ${index + 1} of ${path}`;
    const { messages, questions } = isLocomo(item)
      ? fromLocomo(item, where)
      : { messages: messagesIn(item, path, index, unread), questions: questionsIn(item, where) };
    return { name: items.length > 1 ? `${name} #${index + 1}` : name, branch: toBranch(messages), questions };
  });
  if (unread.hasOtherDialect) throw refusal(path, unread.list());
  unread.warn(path);
  return conversations;
}
