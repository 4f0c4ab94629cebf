// Decides whether a call is beside its conversation, and if so what it is shown of that.
import { type Branch, type CallPlan, CUSTOM_ENTRIES, type HistoryMode, type Message } from '@threadkeep/sdk';
import { history as messagesIn, isFinalAnswer, outgoingItems, textOf, toolCalls } from '@threadkeep/transcript';
import { type History, type Item, systemText } from './items.js';
import { type Originals, originalsIn } from './prompt.js';
import type { Held } from './recognise.js';
import type { Side } from './side-call.js';
import {
  asksAboutConversation,
  hasSamePrompt,
  isNearlySame,
  isSideOfFull,
  isSubAgent,
  knownSpeaker,
  OPENING_CHARS,
  quotesAny,
  runningTools,
  type Sighting,
  type Speaker,
} from './speakers.js';
import { toNative, toStored } from './stored.js';
import type { Node } from './tree.js';

/** An app may ask for a title, suggestions, tags and more after one answer. More calls in a row than this are a conversation. */
const MOST_IN_A_ROW = 5;

/**
 * A caller that sends only new messages never sends a turn again. So its side calls are kept in entries beside the
 * conversation, and join that if their speaker turns out to stay.
 */
interface KeptAside {
  speaker: Speaker;
  messages: Message[];
}

/** Those since the conversation's last message. */
function keptAside(branch: Branch): KeptAside[] {
  const entries = branch.slice(branch.findLastIndex(({ type }) => type === 'message') + 1);
  return entries.flatMap((entry) =>
    entry.type === 'custom' && entry.customType === CUSTOM_ENTRIES.sideCall ? (entry.data as KeptAside) : [],
  );
}

function hasTakenOver(kept: readonly KeptAside[], speaker: Speaker): boolean {
  const last = kept.at(-1)?.speaker;
  return kept.length >= MOST_IN_A_ROW || (last !== undefined && last.words.length > 0 && isNearlySame(last, speaker));
}

async function sideOfNew<Native>(
  { host, session, format }: Held<Native>,
  history: History<Native>,
  sighting: Sighting,
): Promise<Side<Native> | undefined> {
  const { speaker, known, items } = sighting;
  const kept = keptAside(session.branch);
  const earlier = kept.flatMap(({ messages }) => messages);
  function continues(messages: readonly Message[]): boolean {
    const callIds = messages
      .filter(({ role }) => role === 'assistant')
      .slice(-1)
      .flatMap(toolCalls)
      .map(({ id }) => id);
    return items.some(({ message }) => message.role === 'toolResult' && callIds.includes(message.toolCallId));
  }
  async function join(messages: readonly Message[]): Promise<undefined> {
    await session.commit({ append: messages.map((message) => ({ type: 'message', message })) });
  }

  if (continues(messagesIn(session.branch))) return undefined;
  // A request for a structure never runs its tool, so a call whose tool has run was a turn.
  if (continues(earlier)) return join(kept.at(-1)?.messages ?? []);
  if (isSubAgent(sighting)) return { history };
  // A turn that is set aside here leaves the context, so a prompt that may be retrieved documents counts as a turn's.
  const mayBeDocuments =
    known.tools.length === 0 && !speaker.isStructured && systemText(history).length > OPENING_CHARS;
  // So does a tool that is forced under the conversation's own prompt.
  const forcesTool = speaker.tools.length > 0 && hasSamePrompt(known, speaker);
  if (mayBeDocuments || forcesTool || !asksAboutConversation(sighting)) return undefined;
  if (hasTakenOver(kept, speaker)) return join(earlier);

  const context = outgoingItems(session.branch);
  const stored = originalsIn(context, format, [], []);
  const originalOf: Originals<Native> = (message) =>
    earlier.includes(message) ? { native: toNative(format, message) } : stored(message);
  return {
    history,
    shared: { messages: [...context.map(({ message }) => message), ...earlier], originalOf, items: 0 },
    entryFor(answer: readonly Item<Native>[]) {
      if (answer.length === 0) return undefined;
      const messages = [...history.items, ...answer].map((item) => toStored(format, item, host.clock.now()));
      return { type: 'custom', customType: CUSTOM_ENTRIES.sideCall, data: { speaker, messages } satisfies KeptAside };
    },
  };
}

/** A sub-agent or a title of an erased conversation would start the next one with the erased words. */
function followsErased<Native>(
  { erasures, session }: Held<Native>,
  { items }: History<Native>,
  speaker: Speaker,
  mode: HistoryMode | undefined,
): boolean {
  const erased = erasures.speakersOf(session.key);
  if (!erased) return false;
  const speakers = { ...erased, speaker };
  if (isSubAgent(speakers)) return !items.some(({ message }) => isFinalAnswer(message));
  // A caller that sends only new messages would lose a turn that is mistaken here, so it takes more to be sure.
  const isSure =
    mode !== 'new' ||
    erased.known.tools.length > 0 ||
    items.some(({ message }) => quotesAny(textOf(message), erased.said));
  return erased.isRecent && isSure && asksAboutConversation(speakers);
}

/**
 * Undefined for a call of the conversation itself.
 * @param path The stored messages that a whole history starts with.
 */
export async function findSide<Native>(
  held: Held<Native>,
  plan: CallPlan<Native>,
  { history, speaker, path }: { history: History<Native>; speaker: Speaker; path?: readonly Node[] },
): Promise<Side<Native> | undefined> {
  const { host, session, trees, format } = held;
  if (plan.isAside) return { history };
  // An adapter whose calls are provisional knows its SDK's runs, and says which calls are aside.
  if (plan.isAside === false || plan.isProvisional) return undefined;
  const known = knownSpeaker(session);
  if (!known) return followsErased(held, history, speaker, plan.history) ? { history } : undefined;
  const sighting = { items: history.items, speaker, known, runningTools: runningTools(session, host.clock.now()) };
  if (!path) return sideOfNew(held, history, sighting);

  const tree = await trees.of(session);
  const leaf = tree.nodeAt(session.branch.at(-1)?.id ?? null);
  if (!leaf || !isSideOfFull(sighting, tree, path, leaf)) return undefined;
  if (path.at(-1) !== leaf) return { history };
  const context = outgoingItems(session.branch);
  const originalOf = originalsIn(
    context,
    format,
    history.items,
    path.map(({ id }) => id),
  );
  return { history, shared: { messages: context.map(({ message }) => message), originalOf, items: path.length } };
}
