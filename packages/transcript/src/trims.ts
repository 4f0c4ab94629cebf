// Trims are the entries that record what each message shows. Every later request applies them, so prompt caches hit.
import { crc32 } from 'node:zlib';
import {
  type AssistantMessage,
  type Branch,
  CUSTOM_ENTRIES,
  CUSTOM_MESSAGES,
  type Entry,
  type EntryDraft,
  type EntryOf,
  type Message,
  type Shape,
  type Tool,
  type ToolCall,
  type ViewEntry,
} from '@threadkeep/sdk';
import { leavesOf } from '@threadkeep/util';
import { withCarried } from './carried.js';
import { noteChanged } from './changed.js';
import { type ContextItem, contextItems, type Trim } from './context.js';
import { blocksOf, filesOf, imagesOf, textBlock, textOf, toolCalls } from './messages.js';
import { sliceText } from './text.js';

const TRIM = CUSTOM_ENTRIES.trim;
const REWRITES = new Set(['compaction', 'reset', 'context_edit']);

/** The stored form of a shape. `head` and `tail` are always there, because earlier releases read them. */
export function trimFor(shape: Shape, by?: string): Trim {
  const trim = { show: shape.show, by, head: 0, tail: 0 };
  switch (shape.show) {
    case 'whole':
      return { ...trim, head: Number.MAX_SAFE_INTEGER };
    case 'prefaced':
      return { ...trim, head: Number.MAX_SAFE_INTEGER, preface: shape.text };
    case 'shortened':
      return { ...trim, head: shape.head, tail: shape.tail };
    case 'stub':
      return { ...trim, placeholder: shape.text, masked: shape.inSummaries || undefined };
    case 'withheld':
      return { ...trim, placeholder: shape.text, withheld: true };
  }
}

/** What a trim does to a message. Earlier releases did not say, and shortened only tool results. */
function showOf({ role }: Message, { show, withheld, masked, placeholder, head, tail }: Trim): Shape['show'] {
  if (show) return show;
  if (withheld) return 'withheld';
  if (masked) return 'stub';
  if (role !== 'toolResult') return 'whole';
  return placeholder !== undefined && head + tail === 0 ? 'stub' : 'shortened';
}

/** The shape that an item has now. */
export function shapeOf({ message, trim }: ContextItem): Shape {
  if (!trim) return { show: 'whole' };
  const { head, tail, masked, placeholder: text = '' } = trim;
  const show = showOf(message, trim);
  if (show === 'shortened') return { show, head, tail };
  if (show === 'prefaced') return { show, text: trim.preface ?? '' };
  if (show === 'stub' && masked) return { show, text, inSummaries: true };
  return show === 'whole' ? { show } : { show, text };
}

/** The entry that records trims, by the id of each message's entry. */
export function trimEntry(results: Record<string, Trim>): EntryDraft {
  // A trimmed message is cached under its trim, so no two messages may share one.
  const copies = Object.fromEntries(Object.entries(results).map(([id, trim]) => [id, { ...trim }]));
  return { type: 'custom', customType: TRIM, data: { results: copies } };
}

const isTrim = (entry: Entry): entry is EntryOf<'custom'> => entry.type === 'custom' && entry.customType === TRIM;

/** The trims that an entry records, by the id of each result. */
export function trimsIn(entry: Entry): [string, Trim][] {
  return isTrim(entry)
    ? Object.entries((entry.data as { results?: Record<string, Trim> } | undefined)?.results ?? {})
    : [];
}

/** A path or a command is shorter than this, and says what the call did. */
const LONGEST_ARGUMENT_CHARS = 200;

const hasLongText = (value: unknown): boolean =>
  leavesOf(value).some((leaf) => typeof leaf === 'string' && leaf.length > LONGEST_ARGUMENT_CHARS);

/**
 * The message without the arguments of its calls that hold a long text, and with a line that names them and ends
 * in `stub`. An argument is whole or absent: a model copies earlier calls, and a tool would take a stub for data.
 */
function maskArguments(message: AssistantMessage, stub: string): AssistantMessage {
  const missing: string[] = [];
  const masked = (call: ToolCall): ToolCall => {
    const given = Object.entries(call.arguments ?? {});
    for (const [name, value] of given) if (hasLongText(value)) missing.push(`${call.name}.${name}`);
    return { ...call, arguments: Object.fromEntries(given.filter(([, value]) => !hasLongText(value))) };
  };
  // Thinking stays: some providers demand it back with each call, and repair drops it where its signature is stale.
  const rest = message.content.filter((block) => block.type !== 'toolCall');
  const calls = message.content.filter((block) => block.type === 'toolCall').map(masked);
  const note = textBlock(`Given, but not shown below: ${[...new Set(missing)].join(', ')}. ${stub}`);
  return { ...message, content: missing.length > 0 ? [...rest, note, ...calls] : [...rest, ...calls] };
}

function shortenedText(message: Message, { head, tail }: Trim): string {
  const whole = textOf(message);
  const missing = whole.length - head - tail;
  const shortened =
    missing > 0
      ? `${sliceText(whole, 0, head)}\n[${missing} characters left out to fit the context]\n${sliceText(whole, whole.length - tail)}`
      : whole;
  const leftOut = [
    imagesOf(message).length > 0 && '[image left out]',
    filesOf(message).length > 0 && '[file left out]',
  ];
  return [shortened, ...leftOut].filter((line) => line !== false).join('\n');
}

/** A message in the shape that `trim` records. */
export function applyTrim(message: Message, trim: Trim): Message {
  const show = showOf(message, trim);
  if (show === 'whole') return message;
  if (show === 'prefaced')
    return { ...message, content: [textBlock(trim.preface ?? ''), ...blocksOf(message)] } as Message;
  const text = trim.placeholder ?? shortenedText(message, trim);
  const { role, timestamp } = message;
  if (role === 'assistant' && show === 'stub' && toolCalls(message).length > 0) return maskArguments(message, text);
  if (role === 'assistant' || role === 'toolResult') return { ...message, content: [{ type: 'text', text }] };
  if (role === 'user' || role === 'custom') return { ...message, content: text };
  // The other roles have no content to replace, and earlier releases left them alone.
  return trim.show
    ? { role: 'custom', customType: CUSTOM_MESSAGES.removed, content: text, display: false, timestamp }
    : message;
}

/** A message with the edit or the note that `trim` records. */
function amend(message: Message, { content, note }: Trim): Message {
  if (message.role === 'toolResult') return content ? { ...message, content } : message;
  if (!note || (message.role !== 'user' && message.role !== 'custom')) return message;
  return { ...message, content: [...blocksOf(message), textBlock(note)] };
}

/** One message object for each trim, so that callers can cache by identity. */
const trimmed = new WeakMap<Trim, Message>();

function applyOnce(message: Message, trim: Trim | undefined, apply: typeof applyTrim): Message {
  if (!trim) return message;
  const changed = trimmed.get(trim) ?? apply(message, trim);
  trimmed.set(trim, changed);
  if (keepsParts(changed, trim)) noteChanged(changed, message);
  return changed;
}

/** Whether a trimmed message still has parts that only its stored form tells all about, such as thinking and files. */
export const keepsParts = (shown: Message, trim: Trim | undefined): boolean =>
  trim?.show === 'prefaced' || toolCalls(shown).length > 0;

type LatestTrims = Map<string, { amendment?: Trim; trim?: Trim }>;

/** A preface may quote any earlier entry, so it goes when one of those is changed or withheld. */
function dropPrefacesAfter(changedId: string, latest: LatestTrims, branch: Branch): void {
  const place = (id: string): number => branch.findIndex((entry) => entry.id === id);
  for (const [id, { amendment, trim }] of latest)
    if (trim?.show === 'prefaced' && place(id) > place(changedId)) latest.set(id, { amendment });
}

/** The latest amendment of each entry, and the latest shape after it. */
function latestTrims(branch: Branch): LatestTrims {
  const latest: LatestTrims = new Map();
  for (const [id, trim] of branch.filter(isTrim).flatMap(trimsIn)) {
    const earlier = latest.get(id)?.amendment;
    if (trim.content || trim.withheld) dropPrefacesAfter(id, latest, branch);
    if (trim.content || trim.note) latest.set(id, { amendment: trim });
    // A trim that names no shape is how a note is taken back.
    else latest.set(id, { amendment: earlier?.note && !trim.show ? undefined : earlier, trim });
  }
  return latest;
}

/** One request asks for the context of the same branch several times. */
const contexts = new WeakMap<Branch, { length: number; items: readonly ContextItem[] }>();

/** The context with its recorded trims applied. */
export function outgoingItems(branch: Branch): ContextItem[] {
  // A caller may have added to its own list since.
  if (contexts.get(branch)?.length !== branch.length)
    contexts.set(branch, { length: branch.length, items: trimmedItems(branch) });
  return [...(contexts.get(branch)?.items ?? [])];
}

function trimmedItems(branch: Branch): ContextItem[] {
  const latest = latestTrims(branch);
  const items = withCarried(contextItems(branch));
  if (latest.size === 0) return items;
  // A carried request is stored as it was shown, so only the trims after its compaction apply to it.
  const compaction = items[1]?.isCarried ? items[0]?.entry : undefined;
  const later = compaction && latestTrims(branch.slice(branch.indexOf(compaction)));
  return items.map((item) => {
    const recorded = (item.isCarried ? later : latest)?.get(item.entry.id);
    if (!recorded) return item;
    const { amendment, trim } = recorded;
    const unshaped = applyOnce(item.message, amendment, amend);
    const message = applyOnce(unshaped, trim, applyTrim);
    const isWithheld = trim?.withheld;
    return { ...item, message, whole: isWithheld ? message : unshaped, unshaped, trim, isWithheld };
  });
}

/** The messages that a request starts from. */
export function outgoingMessages(branch: Branch): Message[] {
  return outgoingItems(branch).map((item) => item.message);
}

/**
 * The entries since the last compaction, reset, edit or trim. Earlier responses answered a prompt that no longer
 * exists, so their usage and their thinking signatures do not hold.
 */
export function sinceLastRewrite(branch: Branch): Branch {
  return branch.slice(branch.findLastIndex(isRewrite) + 1);
}

/** A preface changes only a message that has not been sent yet. */
export function isRewrite(entry: Entry): boolean {
  if (!isTrim(entry)) return REWRITES.has(entry.type);
  const trims = trimsIn(entry);
  return trims.length === 0 || trims.some(([, { show }]) => show !== 'prefaced');
}

/** Among the names of offered tools, that of the one which opens an entry by its id. */
export function readToolAmong(offered: Iterable<string>, registered: ReadonlyMap<string, Tool>): string | undefined {
  return [...offered].find((name) => registered.get(name)?.opensEntries);
}

const ID_LETTERS = 'bcdfghjkmnpqrstvwxzl';

/** The id by which a stub names an entry. It has no digit and no vowel, so that it passes for no value and no word. */
export function shortId(entryId: string): string {
  const digits = (crc32(entryId) % 20 ** 7).toString(20).padStart(7, '0');
  return digits.replace(/./g, (digit) => ID_LETTERS.charAt(Number.parseInt(digit, 20)));
}

/** The stub that a provider's `mask` makes of an entry. It names `readTool`, if the model has one to open it with. */
export function maskFor(id: string, readTool: string | undefined): Shape {
  const text = readTool ? `[Left out. ${readTool} id: ${shortId(id)}]` : '[Left out to save room.]';
  return { show: 'stub', text, inSummaries: true };
}

/** The user's messages that the model is answering, and the tool results since, unless they are withheld already. */
export function unansweredEntries(entries: readonly ViewEntry[]): ViewEntry[] {
  const request = entries.findLastIndex(({ message }) => message.role === 'user');
  const answer = entries.findLastIndex(({ message }, index) => index < request && message.role === 'assistant');
  const start = entries.findIndex(({ message }, index) => index > answer && message.role !== 'toolResult');
  return entries
    .slice(start)
    .filter(
      ({ message, shape }) => shape.show !== 'withheld' && ['user', 'custom', 'toolResult'].includes(message.role),
    );
}
