// Which of a key's stored messages are on a session's branch, and what has become of them since they were stored.
import type { Entry, Message, Snapshot, Storage, ToolResultMessage } from '@threadkeep/sdk';
import {
  type ContextItem,
  excerpt,
  keptBranch,
  parentOf,
  type Removals,
  removalsIn,
  textOf,
  toolCalls,
  trimsIn,
} from '@threadkeep/transcript';
import { hashOf, mapLeaves, pacer } from '@threadkeep/util';

const MOST_ARGUMENT_CHARS = 120;
const PLACE_NAME = /path|file(?!_?text)|ur[il]/i;
/** The arguments that may name a file, near their start. */
const NAMING = { name: /path|file(?!_?text)|command|cmd|patch|input/i, chars: 500 };
const CHANGING = {
  name: /^(old|new|insert|replace|edits|patch|diff|content|file_?text|input|command|cmd)/i,
  chars: 300,
};
const MOST_LATER_CALLS = 3;
const FILE_NAME = /\b[\w-]{1,100}\.[a-z]\w{0,9}\b/gi;

interface Call {
  /** The entry that made it. */
  entryId: string;
  text: string;
  /** The results of all calls that are just like it, oldest first. */
  repeats: string[];
  /** The same for each file that it names. */
  sameFiles: string[][];
  /** It is about a file or an address, so a repeat takes its place. */
  isRead: boolean;
  /** For a call that may change a file, its arguments in short. */
  change?: string;
  resultId?: string;
}

const filesNamedIn = (given: Record<string, unknown>): string[] =>
  Object.entries(given).flatMap(([name, value]) =>
    NAMING.name.test(name) ? (String(value).slice(0, NAMING.chars).match(FILE_NAME) ?? []) : [],
  );

function changeIn(name: string, given: Record<string, unknown>): string | undefined {
  if (!Object.keys(given).some((key) => CHANGING.name.test(key))) return undefined;
  const shortened = mapLeaves(given, (leaf) => (typeof leaf === 'string' ? excerpt(leaf, CHANGING.chars) : leaf));
  return excerpt(`${name} ${JSON.stringify(shortened)}`, CHANGING.chars * 3);
}

/** A call that failed has no place among the results, so any of them counts as later. */
function hasLater({ resultId }: Call, ids: readonly string[], isOnBranch: (id: string) => boolean): boolean {
  const last = ids.findLast((id) => id === resultId || isOnBranch(id));
  return last !== undefined && last !== resultId;
}

/** It reads each entry once, and goes on from there when it is asked again. */
export class Lineage {
  /** The present content of each tool result that a caller has changed. */
  readonly results = new Map<string, ToolResultMessage['content']>();
  readonly removals: Removals = new Map();
  readonly withheld = new Set<string>();
  /** The call of each tool result, and of each message that makes one call alone. */
  readonly calls = new Map<string, Call>();
  /** The same by a call's id, until its result comes. */
  readonly #openCalls = new Map<string, Call>();
  /** Results' ids, by a call's hash or a file's name. */
  readonly #resultsAbout = new Map<string, string[]>();
  readonly #entries = new Map<string, { parent: string | null; order: number }>();
  /** By transcript, where the last entry that was read starts. */
  readonly #positions = new Map<string, number>();

  get size(): number {
    return this.#entries.size;
  }

  /** Takes in the calls of the context, whose newest entries no scan has read yet. */
  noteContext(items: readonly ContextItem[]): void {
    const unread = items.filter(({ entry }) => !this.#entries.has(entry.id));
    for (const { entry, message, whole = message } of unread) this.#noteCalls(entry.id, whole);
  }

  /** The ids of the branch's entries from before its context, back to its last reset. */
  async summarised(storage: Storage, session: Snapshot, signal: AbortSignal): Promise<Set<string>> {
    const { key, header, transcriptId = '', branch } = session;
    const all = header?.parentSession
      ? (await storage.transcripts(key)).map((each) => each.transcriptId)
      : [transcriptId];
    const pace = pacer();
    for (const id of all.toReversed()) {
      for await (const { entry, position } of storage.scanFrom(
        { key, transcriptId: id },
        this.#positions.get(id) ?? 0,
      )) {
        signal.throwIfAborted();
        this.#add(entry);
        this.#positions.set(id, position);
        await pace();
      }
    }
    const path = new Set<string>();
    const first = branch.some(({ type }) => type === 'reset') ? undefined : keptBranch(branch)[0]?.id;
    const before = (id = ''): string | null | undefined => this.#entries.get(id)?.parent;
    for (let id = before(first); id && !path.has(id); id = before(id)) path.add(id);
    return path;
  }

  orderOf(entryId: string): number {
    return this.#entries.get(entryId)?.order ?? this.size;
  }

  /** Whether a result on the branch has read the same thing again since this entry. */
  isReplaced(entryId: string, isOnBranch: (id: string) => boolean): boolean {
    const call = this.calls.get(entryId);
    return call?.isRead === true && hasLater(call, call.repeats, isOnBranch);
  }

  /** Whether one has made the same call since, or named the same file. */
  mayBeOutdated(entryId: string, isOnBranch: (id: string) => boolean): boolean {
    const call = this.calls.get(entryId);
    return call !== undefined && [call.repeats, ...call.sameFiles].some((ids) => hasLater(call, ids, isOnBranch));
  }

  /** The last of those calls that may have changed its files, oldest first. */
  changesSince(entryId: string, isOnBranch: (id: string) => boolean): Call[] {
    const { sameFiles = [], resultId = '' } = this.calls.get(entryId) ?? {};
    const later = new Set(sameFiles.flatMap((ids) => ids.slice(ids.lastIndexOf(resultId) + 1)));
    const calls = [...later].filter(isOnBranch).flatMap((id) => this.calls.get(id) ?? []);
    return calls.filter(({ change }) => change).slice(-MOST_LATER_CALLS);
  }

  #listFor(subject: string): string[] {
    if (!this.#resultsAbout.has(subject)) this.#resultsAbout.set(subject, []);
    return this.#resultsAbout.get(subject) as string[];
  }

  #noteCalls(entryId: string, message: Message): void {
    if (this.calls.has(entryId)) return;
    const made = toolCalls(message);
    for (const { id, name, arguments: given } of made) {
      const args = given ?? {};
      const subject = Object.values(args).find(
        (each) => typeof each === 'string' && each.length <= MOST_ARGUMENT_CHARS,
      );
      const files = new Set(filesNamedIn(args));
      const call: Call = {
        entryId,
        text: typeof subject === 'string' ? `${name} ${subject}` : name,
        repeats: this.#listFor(hashOf(name, args)),
        sameFiles: Array.from(files, (file) => this.#listFor(file)),
        change: files.size > 0 ? changeIn(name, args) : undefined,
        isRead: files.size > 0 || Object.keys(args).some((key) => PLACE_NAME.test(key)),
      };
      this.#openCalls.set(id, call);
      // Words beside a call are the agent's own, and stay true whatever becomes of the file.
      if (made.length === 1 && !textOf(message)) this.calls.set(entryId, call);
    }
    if (message.role !== 'toolResult') return;
    const call = this.#openCalls.get(message.toolCallId);
    this.#openCalls.delete(message.toolCallId);
    if (!call) return;
    this.calls.set(entryId, call);
    if (message.isError) return;
    call.resultId = entryId;
    for (const ids of [call.repeats, ...call.sameFiles]) ids.push(entryId);
  }

  #add(entry: Entry): void {
    // A successor repeats entries under the same ids. Only the first copy leads back into the older transcript.
    const parent = entry.type === 'reset' ? null : parentOf(entry);
    if (!this.#entries.has(entry.id)) this.#entries.set(entry.id, { parent, order: this.size });
    if (entry.type === 'message') this.#noteCalls(entry.id, entry.message);
    if (entry.type === 'context_edit') this.withheld.add(entry.targetId);
    for (const removal of removalsIn(entry)) this.removals.set(...removal);
    for (const [id, { content, withheld, show }] of trimsIn(entry)) {
      if (content) this.results.set(id, content);
      if (withheld) this.withheld.add(id);
      else if (show) this.withheld.delete(id);
    }
  }
}
