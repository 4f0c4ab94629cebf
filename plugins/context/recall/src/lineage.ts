// Which of a key's stored messages are on a session's branch, and what has become of them since they were stored.
import type { Entry, Message, Snapshot, Storage, ToolResultMessage } from '@threadkeep/sdk';
import {
  type ContextItem,
  keptBranch,
  parentOf,
  type Removals,
  removalsIn,
  toolCalls,
  trimsIn,
} from '@threadkeep/transcript';
import { hashOf, pacer } from '@threadkeep/util';

const MOST_ARGUMENT_CHARS = 120;
const PLACE_NAME = /path|file|ur[il]/i;

interface Call {
  /** The entry that made it. */
  entryId: string;
  text: string;
  /** For a call about a file or an address: the results of all calls that are just like it, oldest first. */
  reads?: string[];
}

/** It reads each entry once, and goes on from there when it is asked again. */
export class Lineage {
  /** The present content of each tool result that a caller has changed. */
  readonly results = new Map<string, ToolResultMessage['content']>();
  readonly removals: Removals = new Map();
  readonly withheld = new Set<string>();
  /** For each tool result, its call in a few words. */
  readonly calls = new Map<string, Call>();
  /** The same by a call's id, until its result comes. */
  readonly #openCalls = new Map<string, Call>();
  readonly #reads = new Map<string, string[]>();
  readonly #parents = new Map<string, string | null>();
  /** By transcript, where the last entry that was read starts. */
  readonly #positions = new Map<string, number>();

  get size(): number {
    return this.#parents.size;
  }

  /** Takes in the calls of the context, whose newest entries no scan has read yet. */
  noteContext(items: readonly ContextItem[]): void {
    const unread = items.filter(({ entry }) => !this.#parents.has(entry.id));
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
    for (let id = this.#parents.get(first ?? ''); id && !path.has(id); id = this.#parents.get(id)) path.add(id);
    return path;
  }

  /** The results of the same call that came after this one, on any branch. */
  laterReads(entryId: string): string[] {
    const reads = this.calls.get(entryId)?.reads ?? [];
    return reads.slice(reads.indexOf(entryId) + 1);
  }

  #noteCalls(entryId: string, message: Message): void {
    for (const { id, name, arguments: given } of toolCalls(message)) {
      const subject = Object.values(given ?? {}).find(
        (value) => typeof value === 'string' && value.length <= MOST_ARGUMENT_CHARS,
      );
      const call: Call = { entryId, text: typeof subject === 'string' ? `${name} ${subject}` : name };
      if (Object.keys(given ?? {}).some((key) => PLACE_NAME.test(key))) {
        const key = hashOf(name, given);
        call.reads = this.#reads.get(key) ?? [];
        this.#reads.set(key, call.reads);
      }
      this.#openCalls.set(id, call);
    }
    if (message.role !== 'toolResult') return;
    const call = this.#openCalls.get(message.toolCallId);
    this.#openCalls.delete(message.toolCallId);
    if (!call || this.calls.has(entryId)) return;
    this.calls.set(entryId, call);
    if (!message.isError) call.reads?.push(entryId);
  }

  #add(entry: Entry): void {
    // A successor repeats entries under the same ids. Only the first copy leads back into the older transcript.
    if (!this.#parents.has(entry.id)) this.#parents.set(entry.id, entry.type === 'reset' ? null : parentOf(entry));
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
