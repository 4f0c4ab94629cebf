// A chat for `useChat`. It is made from the conversation, and what the app hands over is stored as the difference from that.
import { isDeepStrictEqual } from 'node:util';
import { promptFormat, type PromptMessage, uiPartsOf } from '@threadkeep/formats/ai-sdk';
import type { LoopSession } from '@threadkeep/sdk';
import { fieldsOf, type JsonObject } from '@threadkeep/util';
import { badArguments } from '../adapters.js';

/** The AI SDK's `UIMessage`, as far as it is the same for every app. */
export interface UiMessageLike {
  id: string;
  role: 'system' | 'user' | 'assistant';
  metadata?: unknown;
  parts: { type: string }[];
}

/** A part that the app handed over. With `like`, it has only the fields in which it differs from the made part of that index. */
interface SavedPart {
  like?: number;
  fields: JsonObject;
  without?: string[];
}

type SavedMessage = Omit<UiMessageLike, 'parts'> & { parts: SavedPart[] };

/** `unstored` is an answer to a user's message that the conversation lacks, such as one that was stopped. */
interface Annotation {
  messages?: SavedMessage[];
  unstored?: SavedMessage[];
}

/** A user's message, or all the steps of one answer. It has the id and the annotation of its first message. */
interface Stretch {
  id: string;
  role: 'user' | 'assistant';
  parts: JsonObject[];
  annotation: Annotation;
}

const FORMAT = { ...promptFormat('v3'), alsoReads: [promptFormat('v4').id] };

/** Each user's message alone, and what lies between two of them together. */
function grouped<Item>(items: readonly Item[], isUsers: (item: Item) => boolean): [Item, ...Item[]][] {
  const groups: [Item, ...Item[]][] = [];
  for (const item of items) {
    const last = groups.at(-1);
    if (last && !isUsers(item) && !isUsers(last[0])) last.push(item);
    else groups.push([item]);
  }
  return groups;
}

async function readStretches(session: LoopSession): Promise<Stretch[]> {
  if (typeof session?.readAnnotated !== 'function')
    throw badArguments("That needs a session, such as keep.session('user-42').");
  const isUsers = ({ native }: { native: PromptMessage[] }): boolean => native.at(-1)?.role === 'user';
  return grouped(await session.readAnnotated(FORMAT), isUsers).map((group) => ({
    id: group[0].id,
    role: isUsers(group[0]) ? 'user' : 'assistant',
    parts: uiPartsOf(group.flatMap(({ native }) => native)),
    annotation: fieldsOf(group[0].annotation),
  }));
}

const substanceOf = ({ toolCallId, text, url }: JsonObject): unknown => toolCallId ?? text ?? url;

function savedPart(part: JsonObject, made: readonly JsonObject[]): SavedPart {
  const substance = substanceOf(part);
  const like = substance === undefined ? -1 : made.findIndex((each) => substanceOf(each) === substance);
  const base = made[like];
  if (!base) return { fields: part };
  const differing = Object.entries(part).filter(([name, value]) => !isDeepStrictEqual(value, base[name]));
  return { like, fields: Object.fromEntries(differing), without: Object.keys(base).filter((name) => !(name in part)) };
}

function restoredPart({ like = -1, fields, without = [] }: SavedPart, made: readonly JsonObject[]): JsonObject {
  const kept = Object.entries(made[like] ?? {}).filter(([name]) => !without.includes(name));
  return { ...Object.fromEntries(kept), ...fields };
}

const saved = (messages: readonly UiMessageLike[], made: readonly JsonObject[]): SavedMessage[] =>
  messages.map((message) => ({ ...message, parts: message.parts.map((part) => savedPart(part, made)) }));

const restored = (messages: readonly SavedMessage[], made: readonly JsonObject[]): object[] =>
  messages.map((message) => ({ ...message, parts: message.parts.map((part) => restoredPart(part, made)) }));

/**
 * The whole chat, compacted messages included, with files, reasoning and tools' results.
 * @example
 * const messages = await uiMessages<UIMessage>(keep.session('user-42:chat-7'));
 */
export async function uiMessages<Message extends UiMessageLike = UiMessageLike>(
  session: LoopSession,
): Promise<Message[]> {
  const stretches = await readStretches(session);
  return stretches.flatMap(({ id, role, parts, annotation: { messages, unstored = [] } }, index) => [
    ...(messages ? restored(messages, parts) : [{ id, role, parts }]),
    ...(stretches[index + 1]?.role === 'assistant' ? [] : restored(unstored, [])),
  ]) as Message[];
}

const wordsIn = (parts: readonly JsonObject[]): string => parts.map(({ text = '' }) => text as string).join('');

/**
 * Keeps what the model never sees: ids, metadata, sources, data parts, and the results of a last step's tools.
 * Call it after the answer, with the whole chat or its last turns.
 * @example
 * result.toUIMessageStreamResponse({ originalMessages, onFinish: ({ messages }) => saveUiMessages(session, messages) });
 */
export async function saveUiMessages(session: LoopSession, messages: readonly UiMessageLike[]): Promise<void> {
  if (!Array.isArray(messages) || !messages.every((message) => Array.isArray(fieldsOf(message).parts)))
    throw badArguments('saveUiMessages needs a list of UI messages, each with its parts.');
  const plain = (JSON.parse(JSON.stringify(messages)) as UiMessageLike[]).filter(({ role }) => role !== 'system');
  const given = grouped(plain, ({ role }) => role === 'user');
  const stretches = await readStretches(session);
  const isWhole =
    given.filter(([{ role }]) => role === 'user').length === stretches.filter(({ role }) => role === 'user').length;
  const annotations: Record<string, Annotation> = {};
  let unstored: SavedMessage[] | undefined;
  for (let group = given.pop(); group && stretches.length > 0; group = given.pop()) {
    const isUsers = group[0].role === 'user';
    if (isUsers && stretches.at(-1)?.role === 'assistant') stretches.pop();
    if (!isUsers && stretches.at(-1)?.role === 'user') {
      unstored = saved(group, []);
      continue;
    }
    const stretch = stretches.pop();
    // An app may add to a message for the model, but other words mean that the chat has moved on.
    if (!stretch || (isUsers && !isWhole && !wordsIn(stretch.parts).includes(wordsIn(group[0].parts)))) return;
    const annotation = { messages: saved(group, stretch.parts), ...(unstored && { unstored }) };
    if (!isDeepStrictEqual(annotation, stretch.annotation)) annotations[stretch.id] = annotation;
    unstored = undefined;
  }
  if (Object.keys(annotations).length > 0) await session.annotate(annotations);
}
