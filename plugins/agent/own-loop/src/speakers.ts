// Tells a side call from the conversation's own. Apps send titles, suggestions and sub-agents through the same model,
// with no flag, and by its messages alone such a call looks like a fresh start or a next turn. So the session
// remembers who has been speaking: the opening of the system prompt and the tools' names.
import { isSame } from '@threadkeep/formats';
import { type CallPlan, type RowField, type Snapshot, type ToolCall, z } from '@threadkeep/sdk';
import { isFinalAnswer, textOf, toolCalls } from '@threadkeep/transcript';
import { hashOf } from '@threadkeep/util';
import type { Item } from './items.js';
import type { Node, Tree } from './tree.js';

const OPENING_CHARS = 400;
/** The share of their words that two system prompts have in common, if they are one prompt with a date or a name changed. */
const ALIKE = 0.5;
/** Above this share, a change is not worth a write. */
const NEARLY_SAME = 0.8;
/** Two messages come from one template if they open with this many equal characters. A first message needs fewer. */
const TEMPLATE_CHARS = { first: 8, later: 24 };
/** A shorter text is found in another by chance. */
const QUOTE_CHARS = 12;
/** A tool that has not answered for this long is not running any more. */
const TOOL_RUN_MS = 30 * 60_000;

const schema = z.object({
  /** A number below 4,096 for each word, from which no prompt can be read. */
  words: z.array(z.number()),
  tools: z.array(z.string()),
  isStructured: z.boolean(),
  /** The conversation's own calls do not keep to one system prompt, so another one shows nothing. */
  varies: z.boolean().optional(),
});

/** Who makes a call, as far as its settings tell. */
export type Speaker = z.output<typeof schema>;

export const SPEAKER_FIELD: Record<string, RowField> = { speaker: { schema, lifetime: 'conversation' } };

const numberFor = (word: string): number =>
  word.split('').reduce((hash, char) => (hash * 31 + char.charCodeAt(0)) % 4093, 0);

export function speakerOf<Native>(system: string, { tools = [], isStructured = false }: CallPlan<Native>): Speaker {
  // Chinese and Japanese have no spaces, so each of their characters counts as a word.
  const words = system.slice(0, OPENING_CHARS).match(/[\u3040-\u9fff]|[^\s\p{P}\u3040-\u9fff]+/gu) ?? [];
  const names = tools.map(({ name }) => name.slice(0, 64));
  return { words: [...new Set(words.map(numberFor))], tools: names, isStructured };
}

export const knownSpeaker = ({ row }: Snapshot): Speaker | undefined =>
  row?.speaker ? schema.safeParse(row.speaker).data : undefined;

function sharedWords(one: Speaker, other: Speaker): number {
  const most = Math.max(one.words.length, other.words.length);
  return most === 0 ? 1 : one.words.filter((word) => other.words.includes(word)).length / most;
}

export const hasLikePrompt = (one: Speaker, other: Speaker): boolean => sharedWords(one, other) >= ALIKE;

const isNearlySame = (one: Speaker, other: Speaker): boolean =>
  sharedWords(one, other) >= NEARLY_SAME &&
  hashOf(one.tools, one.isStructured) === hashOf(other.tools, other.isStructured);

/** What to remember after a call of the conversation; undefined if nothing has changed. */
export function nextSpeaker(known: Speaker | undefined, speaker: Speaker, startsTurn: boolean): Speaker | undefined {
  if (!known) return speaker;
  const varies = startsTurn ? !hasLikePrompt(known, speaker) : known.varies;
  return isNearlySame(known, speaker) && !varies === !known.varies ? undefined : { ...speaker, varies };
}

/** Whether the conversation is waiting for one of its tools, which may be a sub-agent. */
export function isToolRunning({ branch }: Snapshot, now: number): boolean {
  const last = branch.findLast((entry) => entry.type === 'message');
  return last !== undefined && toolCalls(last.message).length > 0 && now - Date.parse(last.timestamp) < TOOL_RUN_MS;
}

/** A call, and the speaker of the conversation that it is made on. */
export interface Sighting {
  items: readonly Pick<Item<unknown>, 'message' | 'identity'>[];
  speaker: Speaker;
  known: Speaker;
  isToolRunning: boolean;
}

/** A request about the conversation offers no tools, and has another prompt or wants JSON. With tools it is a handoff. */
function asksAboutConversation({ speaker, known }: Sighting): boolean {
  if (speaker.tools.length > 0) return false;
  const wantsJson = speaker.isStructured && !known.isStructured && known.tools.length > 0;
  return wantsJson || (!known.varies && !hasLikePrompt(known, speaker));
}

/** For a caller that sends only new messages, which say nothing of where they belong. */
export function isSideOfNew(sighting: Sighting, lastCalls: readonly ToolCall[]): boolean {
  const { items, speaker, known } = sighting;
  const callIds = lastCalls.map(({ id }) => id);
  if (items.some(({ message }) => message.role === 'toolResult' && callIds.includes(message.toolCallId))) return false;
  return (sighting.isToolRunning && !isNearlySame(known, speaker)) || asksAboutConversation(sighting);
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
  if (path.length > 0 || unseen.some(isFinalAnswer)) return asksAboutConversation(sighting);

  // It starts from nothing: a fresh start if the same speaker makes it, with words of its own.
  const lacksTools = known.tools.length > 0 && !speaker.tools.some((name) => known.tools.includes(name));
  const quotes = (node: Node): boolean => textAt(node).length >= QUOTE_CHARS && firstText.indexOf(textAt(node)) > 0;
  return (
    !hasLikePrompt(known, speaker) ||
    lacksTools ||
    (speaker.isStructured && !known.isStructured) ||
    (sighting.isToolRunning && !isNearlySame(known, speaker)) ||
    conversation().some(quotes)
  );
}
