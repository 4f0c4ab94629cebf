import { crc32 } from 'node:zlib';
import { type Identity, identityOf, isSame, KnownFiles } from '@threadkeep/formats';
import type { Entry, Host, Message, Snapshot } from '@threadkeep/sdk';
import { fileBytesOf, isRewind, parentOf, textOf } from '@threadkeep/transcript';
import { SessionCache, sizeOf } from '@threadkeep/util';

const NODE_CHARS = 200;

/** A stored message, or the empty conversation. */
export interface Node {
  id: string | null;
  identity: Identity;
  /** Only in a tree that keeps messages. */
  message?: Message;
  /** Of a tool result's content, as the caller last had it. */
  digest?: number;
  parent?: Node;
  children: Node[];
  /** The last entry written after it and before any message, such as a compaction. To return to the message is to return there. */
  tipId: string | null;
}

/** A tool result is recognised by its id, so this is what shows that its text was changed. */
export const digestOf = (message: Message): number | undefined =>
  message.role === 'toolResult' ? crc32(textOf(message)) : undefined;

/** Every message of a transcript, on any branch. */
export class Tree {
  readonly root: Node = { id: null, identity: [], children: [], tipId: null };
  /** The nodes that several messages follow. */
  readonly forks = new Set<Node>();
  /** Forgotten at each fork, since the new branch may have a lookalike in a known file's place. */
  readonly files = new KnownFiles();
  chars = NODE_CHARS;
  /** The part of `chars` that is files. */
  fileChars = 0;
  /** For each entry, the message that it is or follows. */
  readonly #nodes = new Map<string | null, Node>([[null, this.root]]);

  constructor(
    readonly transcriptId: string | undefined,
    readonly keepsMessages: boolean,
  ) {}

  nodeAt(entryId: string | null): Node | undefined {
    return this.#nodes.get(entryId);
  }

  add(entry: Entry): void {
    const parent = this.#nodes.get(parentOf(entry)) ?? this.root;
    if (entry.type !== 'message') {
      parent.tipId = entry.id;
      this.#nodes.set(entry.id, parent);
      return;
    }
    const message = this.keepsMessages ? entry.message : undefined;
    const [identity, digest] = [identityOf(entry.message), digestOf(entry.message)];
    const node = { id: entry.id, identity, digest, message, parent, children: [], tipId: entry.id };
    if (parent.children.push(node) > 1) {
      this.forks.add(parent);
      this.files.forget();
    }
    this.#nodes.set(entry.id, node);
    this.chars += node.identity.reduce((sum, part) => sum + part.length, NODE_CHARS);
    this.chars += sizeOf(message);
    this.fileChars += fileBytesOf(message);
  }

  /** The messages from the first one to this one. */
  pathTo(last: Node | undefined): Node[] {
    const path: Node[] = [];
    for (let node = last; node?.parent; node = node.parent) path.push(node);
    return path.reverse();
  }

  /** The stored messages that a history starts with. */
  follow(items: readonly { identity: Identity }[]): Node[] {
    return this.pathTo(this.#furthest(items, this.root, 0).node);
  }

  /**
   * Answers can look alike, since some providers give the calls of a regenerated answer the same ids. The latest
   * of them is the one that a loop goes on from, unless the history follows an earlier one further.
   */
  #furthest(items: readonly { identity: Identity }[], from: Node, start: number): { node: Node; length: number } {
    let [node, length] = [from, start];
    for (; length < items.length; length++) {
      const identity = items[length]?.identity ?? [];
      const { children } = node;
      // This runs for each message of each call, and nearly every node has one child.
      if (children.length === 1 && children[0] && isSame(children[0].identity, identity)) {
        node = children[0];
        continue;
      }
      const alike = children.filter((child) => isSame(child.identity, identity));
      if (alike.length === 0) break;
      if (alike.length === 1) {
        node = alike[0] as Node;
        continue;
      }
      const ends = alike.map((child) => this.#furthest(items, child, length + 1));
      const latest = ends.at(-1) as (typeof ends)[number];
      const onlyInputFollows = items.slice(latest.length).every((item) => item.identity[0] !== 'assistant');
      if (latest.node.children.length === 0 && onlyInputFollows) return latest;
      return ends.reduce((best, end) => (end.length >= best.length ? end : best));
    }
    return { node, length };
  }

  /**
   * Takes in what was appended since it was last used. False if that does not join on to what it has, or if another
   * process has been on other branches meanwhile.
   * @param isOwn This process has held the session since.
   */
  catchUp({ branch, transcriptId }: Snapshot, isOwn = false): boolean {
    if (transcriptId !== this.transcriptId) return false;
    const added = branch.slice(branch.findLastIndex((entry) => this.#nodes.has(entry.id)) + 1);
    if (added[0] && !this.#nodes.has(parentOf(added[0]))) return false;
    if (!isOwn && added.some(isRewind)) return false;
    for (const entry of added) this.add(entry);
    return true;
  }
}

/** The trees of the sessions in use. One that drops out is read from its transcript again. */
export class Trees {
  readonly #cache = new SessionCache<Tree>();

  constructor(private readonly host: Host) {}

  /**
   * The session must be held.
   * @param readsTo An entry up to which the caller will read messages. Only then does the tree keep them.
   */
  async of(session: Snapshot, readsTo?: string): Promise<Tree> {
    const { key, transcriptId } = session;
    let tree = this.#cache.get(key);
    // Another process may have written that entry off the current branch, where catching up does not look.
    if (!tree?.catchUp(session) || (readsTo && !(tree.keepsMessages && tree.nodeAt(readsTo)))) {
      tree = new Tree(transcriptId, readsTo !== undefined);
      if (session.row) for await (const entry of this.host.use('storage').scan({ key })) tree.add(entry);
    }
    this.#cache.set(key, tree, tree.chars, tree.fileChars);
    return tree;
  }

  filesOf(key: string): KnownFiles | undefined {
    return this.#cache.get(key)?.files;
  }

  forget(key: string): void {
    this.#cache.delete(key);
  }
}
