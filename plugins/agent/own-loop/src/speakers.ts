// Tells a side call from the conversation's own. Apps send titles, suggestions and sub-agents through the same model,
// with no flag, and by its messages alone such a call looks like a fresh start or a next turn. So the session
// remembers who has been speaking: the opening of the system prompt and the tools' names.
import { isSame } from '@threadkeep/formats';
import { type CallPlan, type RowField, type Snapshot, z } from '@threadkeep/sdk';
import { isFinalAnswer, textOf, toolCalls } from '@threadkeep/transcript';
import { hashOf } from '@threadkeep/util';
import type { Item } from './items.js';
import type { Node, Tree } from './tree.js';

export const OPENING_CHARS = 400;
/** A system prompt with this share of another's words is that prompt, with a date changed or documents added. */
const ALIKE = 0.7;
/** Fewer words than this, such as "You are", tell no prompt from another. */
const LEAST_WORDS = 4;
/** Above this share, a change is not worth a write. */
const NEARLY_SAME = 0.8;
/** Two messages come from one template if they open with this many equal characters. A first message needs fewer. */
const TEMPLATE_CHARS = { first: 8, later: 24 };
/** A shorter text is found in another by chance. */
const QUOTE_CHARS = 12;
/** An app may quote only the start of a message. */
const QUOTED_START_CHARS = 40;
/** A tool that has not answered for this long is not running any more. */
export const TOOL_RUN_MS: number = 30 * 60_000;

const schema = z.object({
  /** A number below 4,096 for each word, from which no prompt can be read. */
  words: z.array(z.number()),
  tools: z.array(z.string()),
  isStructured: z.boolean(),
  /** If the last turn changed the system prompt, the words that stayed. */
  lasting: z.array(z.number()).optional(),
});

/** Who makes a call, as far as its settings tell. */
export type Speaker = z.output<typeof schema>;

export const SPEAKER_FIELD: Record<string, RowField> = { speaker: { schema, lifetime: 'conversation' } };

const numberFor = (word: string): number =>
  word.split('').reduce((hash, char) => (hash * 31 + char.charCodeAt(0)) % 4093, 0);

/** Chinese and Japanese have no spaces, so each of their characters counts as a word. */
export const wordNumbers = (text: string): number[] => [
  ...new Set(text.match(/[\u3040-\u9fff]|[^\s\p{P}\u3040-\u9fff]+/gu)?.map(numberFor)),
];

export function speakerOf<Native>(system: string, { tools = [], isStructured = false }: CallPlan<Native>): Speaker {
  const names = tools.map(({ name }) => name.slice(0, 64));
  return { words: wordNumbers(system.slice(0, OPENING_CHARS)), tools: names, isStructured };
}

export const knownSpeaker = ({ row }: Snapshot): Speaker | undefined =>
  row?.speaker ? schema.safeParse(row.speaker).data : undefined;

const sharedWords = (words: readonly number[], others: readonly number[]): number[] =>
  words.filter((word) => others.includes(word));

export const hasSamePrompt = ({ words }: Speaker, other: Speaker): boolean =>
  sharedWords(words, other.words).length >= Math.max(words.length, other.words.length) * NEARLY_SAME;

export const isNearlySame = (one: Speaker, other: Speaker): boolean =>
  hasSamePrompt(one, other) && hashOf(one.tools, one.isStructured) === hashOf(other.tools, other.isStructured);

/** False also where the conversation's own calls keep to no prompt, since another one then shows nothing. */
function hasOtherPrompt({ known, speaker: { words } }: Speakers): boolean {
  if (known.lasting && known.lasting.length < LEAST_WORDS) return false;
  const own = known.lasting ?? known.words;
  if (own.length === 0 || words.length === 0) return own.length !== words.length;
  const opensAlike = own.length > LEAST_WORDS && own.slice(0, LEAST_WORDS + 1).every((word, at) => word === words[at]);
  return !opensAlike && sharedWords(own, words).length < Math.min(own.length, words.length) * ALIKE;
}

const sharesTools = ({ known, speaker }: Speakers): boolean => speaker.tools.some((name) => known.tools.includes(name));

/** What to remember after a call of the conversation; undefined if nothing has changed. */
export function nextSpeaker(known: Speaker | undefined, speaker: Speaker, startsTurn: boolean): Speaker | undefined {
  // A first call without tools may have been a title's or a search query's, and its prompt then says nothing.
  if (!known || (known.tools.length === 0 && speaker.tools.length > 0)) return speaker;
  const stayed = hasSamePrompt(known, speaker) ? undefined : sharedWords(known.words, speaker.words);
  const lasting = startsTurn ? stayed : known.lasting;
  return isNearlySame(known, speaker) && lasting === known.lasting ? undefined : { ...speaker, lasting };
}

/** The tools that the conversation is waiting for. One may be a sub-agent. */
export function runningTools({ branch }: Snapshot, now: number): string[] {
  const last = branch.findLast((entry) => entry.type === 'message');
  const isRecent = last !== undefined && now - Date.parse(last.timestamp) < TOOL_RUN_MS;
  return isRecent ? toolCalls(last.message).map(({ name }) => name) : [];
}

/** Who makes a call, and who has been speaking in its conversation. */
export interface Speakers {
  speaker: Speaker;
  known: Speaker;
  runningTools: readonly string[];
}

/** A call's messages, with its speakers. */
export interface Sighting extends Speakers {
  items: readonly Pick<Item<unknown>, 'message' | 'identity'>[];
}

/** A turn can come while a tool has no result too, after a Stop button. That one offers the tool again, or keeps the prompt. */
export function isSubAgent(speakers: Speakers): boolean {
  const { speaker, runningTools: running } = speakers;
  if (running.length === 0 || running.some((name) => speaker.tools.includes(name))) return false;
  return !hasSamePrompt(speakers.known, speaker) || (speaker.words.length === 0 && !sharesTools(speakers));
}

/** Whether a text has nearly all the words of one of these messages. */
export function quotesAny(text: string, said: readonly number[][]): boolean {
  const words = wordNumbers(text);
  return said.some((each) => each.length > 0 && sharedWords(each, words).length >= each.length * NEARLY_SAME);
}

/** Such a request has another prompt and no tools, or demands a structure in place of the tools. With tools of its own it is a handoff. */
export function asksAboutConversation(speakers: Speakers): boolean {
  const { speaker, known } = speakers;
  const newlyStructured = speaker.isStructured && !known.isStructured && !sharesTools(speakers);
  if (newlyStructured) return known.tools.length > 0 || hasOtherPrompt(speakers);
  // A title's prompt may open like the conversation's. It shows when a steady prompt changes as the tools go.
  const dropsTools = known.tools.length > 0 && !known.lasting && !hasSamePrompt(known, speaker);
  return speaker.tools.length === 0 && (dropsTools || hasOtherPrompt(speakers));
}

const textAt = ({ identity }: Node): string => identity[1] ?? '';
const isUsers = ({ identity }: Node): boolean => identity[0] === 'user';

/**
 * Whether a message opens like one that was answered once and then left behind, and like none of the conversation.
 * That is how a side call with the conversation's own settings shows, from its second time on.
 */
function repeatsDeadEnd(text: string, parent: Node, tree: Tree, conversation: () => Node[]): boolean {
  const chars = parent === tree.root ? TEMPLATE_CHARS.first : TEMPLATE_CHARS.later;
  if (tree.forks.size === 0 || text.length < QUOTE_CHARS) return false;
  const opensAlike = (node: Node): boolean => isUsers(node) && textAt(node).startsWith(text.slice(0, chars));
  const isDeadEnd = ({ children }: Node): boolean => children.every((answer) => answer.children.length === 0);
  // An earlier wording of this very message was left behind too, but the conversation did not come back from it.
  const wasReturnedFrom = (node: Node): boolean =>
    node.parent !== parent ||
    parent.children.slice(0, parent.children.indexOf(node)).some((each) => conversation().includes(each));
  const forked = [...tree.forks].flatMap(({ children }) => children);
  const isRepeat = forked.some((node) => opensAlike(node) && isDeadEnd(node) && wasReturnedFrom(node));
  return isRepeat && !conversation().some(opensAlike);
}

/** The same for a call with a few recent messages before its own. Each such call has left a branch from the root. */
function repeatsAfterExcerpt(text: string, tree: Tree, conversation: () => Node[]): boolean {
  const opensAlike = (node: Node): boolean =>
    isUsers(node) && textAt(node).startsWith(text.slice(0, TEMPLATE_CHARS.later));
  function lastAsked(start: Node): Node {
    let node = start;
    while (node.children[0]?.children[0]) node = node.children[0];
    return node;
  }
  const isRepeat = text.length >= QUOTE_CHARS && tree.root.children.slice(1).map(lastAsked).some(opensAlike);
  return isRepeat && !conversation().some(opensAlike);
}

/**
 * For a caller that sends its whole history. A call that is wrongly taken for a side call is stored with the next
 * one, which holds its answer.
 * @param path The stored messages that the call starts with.
 */
export function isSideOfFull(sighting: Sighting, tree: Tree, path: readonly Node[], leaf: Node): boolean {
  const { items, speaker, known } = sighting;
  const end = path.at(-1) ?? tree.root;
  const unseen = items.slice(path.length).map(({ message }) => message);
  const last = unseen.at(-1);
  let nodes: Node[] | undefined;
  const conversation = (): Node[] => (nodes ??= tree.pathTo(leaf));
  const hasAnswers = unseen.some(({ role }) => role === 'assistant');

  if (leaf === tree.root || unseen[0]?.role === 'toolResult' || (end === leaf && hasAnswers)) return false;
  // It goes back to the end of an earlier branch.
  if (end !== leaf && end.children.length === 0) return false;
  const isNewAnswer = ({ message, identity }: Sighting['items'][number]): boolean =>
    isFinalAnswer(message) && !conversation().some((node) => isSame(node.identity, identity));
  if (items.slice(path.length, -1).some(isNewAnswer)) return false;
  // A title may be asked for before the first turn. It has no tools, and it quotes that turn.
  const firstText = items[0] ? textOf(items[0].message) : '';
  if (!leaf.parent?.parent?.parent && known.tools.length === 0) {
    const isQuoted = firstText !== '' && textAt(conversation()[0] ?? leaf).indexOf(firstText) > 0;
    if (speaker.tools.length > 0 || isQuoted) return false;
  }

  if (last?.role === 'user' && !hasAnswers && repeatsDeadEnd(textOf(last), end, tree, conversation)) return true;
  if (last?.role === 'user' && hasAnswers && repeatsAfterExcerpt(textOf(last), tree, conversation)) return true;
  if (path.length > 0 || unseen.some(isFinalAnswer)) return asksAboutConversation(sighting);

  // It starts from nothing: a fresh start if the same speaker makes it, with words of its own.
  const quotes = (node: Node): boolean =>
    textAt(node).length >= QUOTE_CHARS && firstText.indexOf(textAt(node).slice(0, QUOTED_START_CHARS)) > 0;
  return (
    hasOtherPrompt(sighting) ||
    (known.tools.length > 0 && !sharesTools(sighting)) ||
    (speaker.isStructured && !known.isStructured) ||
    (sighting.runningTools.length > 0 && !isNearlySame(known, speaker)) ||
    conversation().some(quotes)
  );
}
