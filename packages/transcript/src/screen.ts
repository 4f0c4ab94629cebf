// What a plugin removes from a request must reach no model by another way. So whatever reads stored messages
// for a model, such as a summariser or recall, first passes them through the same taps as a request.
// A tap may remove text because of the turn, the sender or earlier messages, and so not remove it again then.
// What such a tap has left of a message is stored, and screening starts from that.
import {
  CUSTOM_ENTRIES,
  CUSTOM_MESSAGES,
  type Entry,
  type EntryDraft,
  type Host,
  type Message,
  type ModelInfo,
  type Route,
  type Snapshot,
} from '@threadkeep/sdk';
import { hashOf } from '@threadkeep/util';
import { sourceOf } from './changed.js';
import type { Trim } from './context.js';
import { textOf, toolCalls } from './messages.js';
import { applyTrim, outgoingItems } from './trims.js';

/** What is left of each message, by its key; null if nothing is. */
export type Removals = Map<string, Message | null>;

/** Names a message, and is the same for its trimmed and masked forms. */
export function removalKey(message: Message): string {
  const ids = message.role === 'toolResult' ? [message.toolCallId] : toolCalls(message).map(({ id }) => id);
  return hashOf(message.role, message.timestamp, ids.length > 0 ? ids : textOf(message));
}

/** The entry that records them. It changes no request. */
export function removalsEntry(removals: Removals): EntryDraft {
  return { type: 'custom', customType: CUSTOM_ENTRIES.removals, data: [...removals] };
}

/** The removals that an entry records. A later one of a message replaces an earlier one. */
export function removalsIn(entry: Entry): [string, Message | null][] {
  const isRecord = entry.type === 'custom' && entry.customType === CUSTOM_ENTRIES.removals && Array.isArray(entry.data);
  return isRecord ? (entry.data as [string, Message | null][]) : [];
}

/** Whose messages are screened, and for whom. */
export interface Screening {
  session: Snapshot;
  /** By default, that of the session's key. */
  route?: Route;
  /** The models that will read them, if not only the session's own. A tap may treat each differently. */
  readers?: readonly ModelInfo[];
  /** What the taps are on record as having removed. By default, that on the session's branch. */
  removals?: Removals;
}

/** Whether `screenMessages` can change anything. The bundled plugins remove nothing. */
export function isScreening(host: Host): boolean {
  return host.plugins().some(({ bundled, hooks }) => !bundled && hooks.includes('prepareContext'));
}

/** The row names the last model under any loop, also one that the config does not know. */
function lastModel({ row }: Snapshot): ModelInfo {
  const contextWindow = row?.contextTokens ?? Infinity;
  return { provider: row?.modelProvider ?? '', id: row?.model ?? '', api: '', contextWindow };
}

/**
 * Each message as the plugins' `prepareContext` taps leave it: the same object if they change nothing, and
 * undefined if they remove it. Call it before you show stored messages to a model. It fails if a tap does.
 * @example
 * const shown = (await screenMessages(api, { session, route }, leaving)).filter(Boolean);
 */
export async function screenMessages(
  host: Host,
  { session, route, readers = [], removals }: Screening,
  messages: readonly Message[],
): Promise<(Message | undefined)[]> {
  if (messages.length === 0 || !isScreening(host)) return [...messages];
  const recorded = removals ?? new Map(session.branch.flatMap(removalsIn));
  let shown = messages.map((message) => {
    const left = recorded.size > 0 ? recorded.get(removalKey(message)) : undefined;
    return left === undefined ? message : (left ?? undefined);
  });
  const context = { session, route: route ?? (await host.resolve(session.key)), isScreening: true };
  const known = session.row?.model || readers.length === 0 ? [lastModel(session), ...readers] : readers;
  for (const model of new Map(known.map((each) => [`${each.provider}/${each.id}`, each])).values()) {
    const given = shown.filter((message) => message !== undefined);
    const prepared = await host.call('prepareContext', { model, system: '', tools: [], messages: given }, context);
    const bySource = new Map(prepared.messages.map((message) => [sourceOf(message), message]));
    shown = shown.map((message) => message && bySource.get(sourceOf(message)));
  }
  return shown;
}

const LEFT_OUT = '[Left out.]';

/** Whether it stands for a message that a tap removed. */
export const isRemovalNote = (message: Message): boolean =>
  message.role === 'custom' && message.customType === CUSTOM_MESSAGES.removed;

/** The same, with a note in the place of each message that was removed. */
export async function screenWithNotes(
  host: Host,
  screening: Screening,
  messages: readonly Message[],
): Promise<Message[]> {
  const shown = await screenMessages(host, screening, messages);
  const note = { role: 'custom', customType: CUSTOM_MESSAGES.removed, content: LEFT_OUT, display: false } as const;
  return messages.map(({ timestamp }, index) => shown[index] ?? { ...note, timestamp });
}

/**
 * A cut through the middle of a secret would hide it from the tap that removes it. So where the taps change a
 * message, its shortened form is made from what they leave.
 */
export async function screenTrims(
  host: Host,
  screening: Screening,
  trims: Record<string, Trim>,
): Promise<Record<string, Trim>> {
  const isCut = (trim: Trim | undefined): trim is Trim =>
    trim !== undefined && trim.show !== 'whole' && !trim.placeholder && !trim.preface;
  if (!Object.values(trims).some(isCut)) return trims;
  const items = outgoingItems(screening.session.branch);
  const stored = items.map(({ message, unshaped = message }) => unshaped);
  const shown = await screenMessages(host, screening, stored);
  const screened = { ...trims };
  for (const [index, { entry }] of items.entries()) {
    const [trim, message] = [trims[entry.id], shown[index]];
    if (isCut(trim) && message !== stored[index])
      screened[entry.id] = { ...trim, placeholder: message ? textOf(applyTrim(message, trim)) : LEFT_OUT };
  }
  return screened;
}
