// A chat for `useChat`. It is made from the conversation, and what the app hands over is stored as the difference from that.
import { isDeepStrictEqual } from 'node:util';
import { promptFormat, type PromptMessage, uiPartsOf } from '@threadkeep/formats/ai-sdk';
import type { AnnotatedMessage, LoopSession } from '@threadkeep/sdk';
import { fieldsOf, type JsonObject } from '@threadkeep/util';
import { badArguments } from '../adapters.js';
import { findAnswer, findQuestion, type Shown } from './same-turn.js';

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

/** Runs of items. A run ends where `isBetween` holds for two neighbours. */
function grouped<Item>(items: readonly Item[], isBetween: (before: Item, after: Item) => boolean): [Item, ...Item[]][] {
  const groups: [Item, ...Item[]][] = [];
  for (const item of items) {
    const last = groups.at(-1);
    if (last && !isBetween(last.at(-1) ?? last[0], item)) last.push(item);
    else groups.push([item]);
  }
  return groups;
}

const isUsers = ({ native }: AnnotatedMessage<PromptMessage>): boolean => native.at(-1)?.role === 'user';

function isFinalAnswer({ native }: AnnotatedMessage<PromptMessage>): boolean {
  const last = native.at(-1);
  return last?.role === 'assistant' && !uiPartsOf([last]).some(({ toolCallId }) => toolCallId);
}

async function readStretches(session: LoopSession): Promise<Stretch[]> {
  if (typeof session?.readAnnotated !== 'function')
    throw badArguments("That needs a session, such as keep.session('user-42').");
  const messages = await session.readAnnotated(FORMAT);
  return grouped(messages, (before, after) => isUsers(before) || isUsers(after) || isFinalAnswer(before)).map(
    (group) => ({
      id: group[0].id,
      role: isUsers(group[0]) ? 'user' : 'assistant',
      parts: uiPartsOf(group.flatMap(({ native }) => native)),
      annotation: fieldsOf(group[0].annotation),
    }),
  );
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

const restored = (messages: readonly SavedMessage[], made: readonly JsonObject[]): { id: string }[] =>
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
  const ids = new Set<string>();
  return stretches.flatMap(({ id, role, parts, annotation: { messages, unstored = [] } }, index) =>
    [
      ...(messages ? restored(messages, parts) : [{ id, role, parts }]),
      ...(stretches[index + 1]?.role === 'assistant' ? [] : restored(unstored, [])),
    ].map((message) => {
      // With `history: 'new'`, a message that is sent again is stored again, and a page needs each id once.
      const unique = ids.has(message.id) ? `${message.id}-${id}` : message.id;
      ids.add(unique);
      return { ...message, id: unique };
    }),
  ) as Message[];
}

/** These messages as they can be compared with stored ones, whose text has passed the `beforeStore` taps. */
async function shownOf(session: LoopSession, messages: readonly UiMessageLike[]): Promise<Shown> {
  const parts: JsonObject[] = [];
  for (const { role, parts: given } of messages) {
    for (const part of given as JsonObject[]) {
      const said = [{ role, content: [{ type: 'text', text: part.text }] }] as PromptMessage[];
      const stored = part.type === 'text' && part.text ? await session.asStored(FORMAT, said) : said;
      parts.push(stored === said ? part : { ...part, text: uiPartsOf(stored).find(({ text }) => text)?.text ?? '' });
    }
  }
  return { id: messages[0]?.id, parts };
}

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
  const stretches = await readStretches(session);
  const stored = stretches.map(({ role, parts, annotation }) => ({ role, parts, id: annotation.messages?.[0]?.id }));
  const annotations: Record<string, Annotation> = {};
  function note(index: number, messages: readonly UiMessageLike[], unstored: readonly UiMessageLike[] = []): void {
    const stretch = stretches[index];
    if (!stretch) return;
    const annotation: Annotation = { messages: saved(messages, stretch.parts) };
    if (unstored.length > 0) annotation.unstored = saved(unstored, []);
    if (!isDeepStrictEqual(annotation, stretch.annotation)) annotations[stretch.id] = annotation;
  }

  let end = stretches.length;
  for (const turn of grouped(plain, (_, { role }) => role === 'user').reverse()) {
    const [asked, answer] = turn[0].role === 'user' ? [turn.slice(0, 1), turn.slice(1)] : [[], turn];
    // Without a user's message it is a welcome, or the rest of the last answer.
    const lastQuestion = stored.slice(0, end).findLastIndex(({ role }) => role === 'user');
    const question = asked.length > 0 ? findQuestion(stored, end, await shownOf(session, asked)) : lastQuestion;
    if (question === undefined) continue;
    const steps = findAnswer(stored, question, end, await shownOf(session, answer));
    const isUnstored = steps.length === 0 && stored[question + 1]?.role !== 'assistant';
    if (asked.length > 0) note(question, asked, isUnstored ? answer : []);
    for (const step of steps) note(step, step === steps[0] ? answer : []);
    end = question;
  }
  if (Object.keys(annotations).length > 0) await session.annotate(annotations);
}
