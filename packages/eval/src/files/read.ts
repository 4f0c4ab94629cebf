// The one way in which a command reads a file of conversations.
import { readFile } from 'node:fs/promises';
import { basename } from 'node:path';
import SAMPLE from '#data/sample.json' with { type: 'json' };
import { type Setup, warn, withIsolatedKernel } from '@threadkeep/library/internal';
import { type Branch, type FileFormat, messageOf, ThreadkeepError, type TranscriptHeader, z } from '@threadkeep/sdk';
import { inTime } from '@threadkeep/util';
import { completed, toBranch } from '../messages.js';
import type { Question } from '../questions/question.js';
import { readMessageLists } from './message-lists.js';
import { isPiTranscript, readPiTranscript } from './pi.js';
import { OtherFormat, Unread } from './unread.js';

export interface Conversation {
  name: string;
  header?: TranscriptHeader;
  branch: Branch;
  /** Present if it comes from a question set. */
  questions?: Question[];
}

type Unnamed = Omit<Conversation, 'name'>;

const BUILT_IN = [
  'the .jsonl session files of Threadkeep, OpenClaw and pi',
  'lists of OpenAI chat messages',
  'question sets and LoCoMo',
];

const READ_MS = 60_000;

const textBlock = z.object({ type: z.literal('text'), text: z.string() });
const image = z.object({ type: z.literal('image'), data: z.string(), mimeType: z.string() });
const thinking = z.object({ type: z.literal('thinking'), thinking: z.string() });
const call = z.object({ type: z.literal('toolCall'), id: z.string(), name: z.string(), arguments: z.looseObject({}) });
const contentOf = (block: z.ZodType): z.ZodType =>
  z.preprocess((said) => (typeof said === 'string' ? [] : said), z.array(block));
const common = {
  content: contentOf(z.discriminatedUnion('type', [textBlock, image])),
  timestamp: z.number().max(8.64e15).optional(),
};
const recorded = z.discriminatedUnion('role', [
  z.object({ ...common, role: z.literal('user') }),
  z.object({ ...common, role: z.literal('toolResult'), toolCallId: z.string() }),
  z
    .looseObject({
      ...common,
      role: z.literal('assistant'),
      content: contentOf(z.discriminatedUnion('type', [textBlock, thinking, call])),
    })
    .refine(
      (message) => !Object.keys(message).some((key) => /calls?$/i.test(key)),
      'Tool calls go in content, as toolCall blocks',
    ),
]);
const conversations = z.array(z.array(recorded, 'Return a list of messages for each conversation, as in [messages]'));

/** A plugin may be plain JavaScript, and a message of the wrong shape would lose its tool calls without a word. */
function checkResult(lists: unknown): void {
  const [issue] = conversations.safeParse(lists).error?.issues ?? [];
  if (!issue) return;
  const place = ['conversation', 'message']
    .slice(0, issue.path.length)
    .map((name, depth) => `${name} ${Number(issue.path[depth]) + 1}`);
  throw new Error([...place, issue.path.slice(2).join('.'), issue.message].filter(Boolean).join(': '));
}

/** Plugins' formats are asked first, since the built-in ones would read a part of many files. */
async function parse(path: string, text: string, formats: readonly FileFormat[], unread: Unread): Promise<Unnamed[]> {
  for (const format of formats) {
    try {
      const reading = format.read({ path, text, skip: (what, place) => unread.note(what, place) });
      const lists = await inTime({ ms: READ_MS, what: 'It' }, reading);
      if (!lists) continue;
      checkResult(lists);
      return lists.map((messages) => ({ branch: toBranch(messages.map(completed)) }));
    } catch (cause) {
      const message = `The file format "${format.id}" could not read ${path}: ${messageOf(cause)}`;
      throw new ThreadkeepError('NOT_A_TRANSCRIPT', message, { cause });
    }
  }
  return isPiTranscript(text) ? [await readPiTranscript(path, text, unread)] : readMessageLists(path, text, unread);
}

async function readOne(path: string, formats: readonly FileFormat[]): Promise<Conversation[]> {
  const bytes = await readFile(path).catch((error: unknown) => {
    throw new ThreadkeepError('NOT_A_TRANSCRIPT', `Cannot read ${path}: ${messageOf(error)}.`);
  });
  const unread = new Unread();
  const found = await parse(path, new TextDecoder().decode(bytes), formats, unread).catch((error: unknown) => {
    if (!(error instanceof OtherFormat)) throw error;
    const known = [...BUILT_IN, ...formats.map(({ label }) => label)].join('; ');
    const message = `${path} is in no format that is read. Those are: ${known}.${error.message}${unread.list()}`;
    throw new ThreadkeepError('NOT_A_TRANSCRIPT', message);
  });
  if (found.length === 0) throw new ThreadkeepError('EMPTY_TRANSCRIPT', `${path} holds no conversation.`);
  unread.warn(path);
  return found.map((each, index) => ({ ...each, name: basename(path) + (found.length > 1 ? ` #${index + 1}` : '') }));
}

/** Reads files in the built-in formats and in those of the user's plugins, and warns of all that is not understood. */
export function readConversations(setup: Setup | undefined, paths: readonly string[]): Promise<Conversation[]> {
  const readAll = async (formats: readonly FileFormat[]): Promise<Conversation[]> =>
    (await Promise.all(paths.map((path) => readOne(path, formats)))).flat();
  if (!setup || setup.plugins.every(({ bundled }) => bundled)) return readAll([]);
  return withIsolatedKernel(setup, {}, (kernel) => readAll([...kernel.registered('fileFormats').values()]));
}

/** What `replay` plays when given no file: an invented week in the back office of a wholesale bakery. */
export const sampleConversation = (): Conversation => ({
  name: 'the bundled sample',
  branch: toBranch(SAMPLE.map(completed)),
});

/** For a command that works on one conversation. */
export async function readConversation(setup: Setup | undefined, path: string): Promise<Conversation> {
  const all = await readConversations(setup, [path]);
  if (all.length > 1) warn(`${path} holds ${all.length} conversations, and only the first is used.`);
  return all[0] as Conversation;
}
