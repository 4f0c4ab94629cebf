// The one way in which a command reads a file of conversations.
import { readFile } from 'node:fs/promises';
import { basename } from 'node:path';
import SAMPLE from '#data/sample.json' with { type: 'json' };
import { type Setup, warn, withIsolatedKernel } from '@threadkeep/library/internal';
import { type Branch, type FileFormat, messageOf, ThreadkeepError, type TranscriptHeader, z } from '@threadkeep/sdk';
import { inTime } from '@threadkeep/util';
import { completed, toBranch } from '../messages.js';
import type { Question } from '../questions/question.js';
import { chatGpt } from './chatgpt.js';
import { claudeCode } from './claude-code.js';
import { codex } from './codex.js';
import { readMessageLists } from './message-lists.js';
import { openCode, withoutExportNotice } from './opencode.js';
import { isOwnExport, readOwnExport } from './own-export.js';
import { isPiTranscript, readPiTranscript } from './pi.js';
import { type JsonFile, type JsonFormat, parseRecords } from './records.js';
import { OtherFormat, Unread } from './unread.js';

export interface Conversation {
  name: string;
  header?: TranscriptHeader;
  branch: Branch;
  /** Present if it comes from a question set. */
  questions?: Question[];
}

type Unnamed = Omit<Conversation, 'name'>;

const OTHER_AGENTS = [claudeCode, codex, openCode, chatGpt];
const BUILT_IN = [
  'the .jsonl session files of Threadkeep, OpenClaw and pi',
  'Threadkeep’s export',
  ...OTHER_AGENTS.map(({ label }) => label),
  'lists of OpenAI chat messages or Responses items, of Anthropic messages, and of the AI SDK’s model or UI messages',
  'question sets and LoCoMo',
];

const READ_MS = 60_000;

const textBlock = z.object({ type: z.literal('text'), text: z.string() });
const image = z.object({ type: z.literal('image'), data: z.string(), mimeType: z.string() });
const thinking = z.object({ type: z.literal('thinking'), thinking: z.string() });
const call = z.object({ type: z.literal('toolCall'), id: z.string(), name: z.string(), arguments: z.looseObject({}) });
const providerTool = z.object({ type: z.literal('providerTool'), name: z.string() });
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
      content: contentOf(z.discriminatedUnion('type', [textBlock, thinking, call, providerTool])),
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

/** Undefined if the file is of another format. */
async function readAs(format: FileFormat | JsonFormat, file: JsonFile): Promise<Unnamed[] | undefined> {
  try {
    const lists = await inTime({ ms: READ_MS, what: 'It' }, format.read(file));
    if (!lists) return undefined;
    checkResult(lists);
    return lists.map((messages) => ({ branch: toBranch(messages.map(completed)) }));
  } catch (cause) {
    const message = `The file format "${format.id}" could not read ${file.path}: ${messageOf(cause)}`;
    throw new ThreadkeepError('NOT_A_TRANSCRIPT', message, { cause });
  }
}

/** Plugins' formats are asked first, since the built-in ones would read a part of many files. */
async function parse(path: string, text: string, formats: readonly FileFormat[], unread: Unread): Promise<Unnamed[]> {
  const records = parseRecords(withoutExportNotice(text));
  const file: JsonFile = { path, text, records, unread, skip: (what, place) => unread.note(what, place) };
  for (const format of [...formats, ...OTHER_AGENTS]) {
    const found = await readAs(format, file);
    if (found) return found;
  }
  if (isOwnExport(records[0]?.value)) return readOwnExport(records[0]?.value, unread);
  return isPiTranscript(text) ? [await readPiTranscript(path, text, unread)] : readMessageLists(file);
}

async function readOne(path: string, formats: readonly FileFormat[]): Promise<Conversation[]> {
  const bytes = await readFile(path).catch((error: unknown) => {
    throw new ThreadkeepError('NOT_A_TRANSCRIPT', `Cannot read ${path}: ${messageOf(error)}.`);
  });
  const text = new TextDecoder().decode(bytes);
  const unread = new Unread();
  const found = await parse(path, text, formats, unread).catch((error: unknown) => {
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

/** For a command that works on one conversation. They are numbered from 1. */
export async function readConversation(setup: Setup | undefined, path: string, number?: number): Promise<Conversation> {
  const all = await readConversations(setup, [path]);
  if (all.length > 1 && !number)
    warn(`${path} holds ${all.length} conversations, and only the first is used. Choose another with --conversation.`);
  const chosen = all[(number ?? 1) - 1];
  if (!chosen)
    throw new ThreadkeepError('EMPTY_TRANSCRIPT', `${path} has no conversation ${number}, only ${all.length}.`);
  return chosen;
}
