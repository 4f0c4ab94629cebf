// The other sessions of a caller's scope. Nothing is kept between tool calls, so an erasure in any process counts at once.
import { keysListedIn } from '@threadkeep/conventions';
import type { Host, Route } from '@threadkeep/sdk';
import { outgoingItems } from '@threadkeep/transcript';
import { hashOf } from '@threadkeep/util';
import { Lineage } from './lineage.js';
import type { ChatView } from './screened.js';

const LABEL_CHARS = 10;
const OTHER_ID = new RegExp(`^(chat-[\\w-]{${LABEL_CHARS}})/(.+)$`);
const ROWS_AT_ONCE = 8;

/** A session's name may hold a tenant or an address, and no tap has seen its title, so the model is told neither. */
const labelOf = (key: string): string => `chat-${hashOf(key).slice(0, LABEL_CHARS)}`;

/** The id by which the model knows a message. */
export const idIn = ({ label }: ChatView, entryId: string): string => (label ? `${label}/${entryId}` : entryId);

/** For one tool call. Without a scope there are none. */
export class OtherChats {
  readonly #views = new Map<string, Promise<ChatView | undefined>>();

  constructor(
    private readonly host: Host,
    private readonly caller: Route,
    private readonly signal: AbortSignal,
  ) {}

  async keys(): Promise<string[]> {
    const storage = this.host.use('storage');
    const listed = await this.#listed();
    const keys: string[] = [];
    for (let first = 0; first < listed.length; first += ROWS_AT_ONCE) {
      const some = listed.slice(first, first + ROWS_AT_ONCE);
      const rows = await Promise.all(some.map((key) => storage.get(key)));
      keys.push(...some.filter((_, place) => rows[place]?.recallScope === this.caller.recallScope));
    }
    return keys;
  }

  /** The chat and the entry that an id from `idIn` names, if that is another chat of the scope. */
  async find(id: string): Promise<{ view: ChatView; entryId: string } | undefined> {
    const [, label, entryId] = OTHER_ID.exec(id) ?? [];
    if (!entryId) return undefined;
    const key = (await this.#listed()).find((each) => labelOf(each) === label);
    const view = key === undefined ? undefined : await this.view(key);
    return view && { view, entryId };
  }

  /** A chat's current branch, back to its last reset. It reads the whole transcript, so ask only for one with a match. */
  view(key: string): Promise<ChatView | undefined> {
    if (!this.#views.has(key)) this.#views.set(key, this.#open(key));
    return this.#views.get(key) as Promise<ChatView | undefined>;
  }

  async #listed(): Promise<string[]> {
    const { key, recallScope } = this.caller;
    if (recallScope === undefined) return [];
    return (await keysListedIn(this.host.use('records'), recallScope)).filter((each) => each !== key);
  }

  async #open(key: string): Promise<ChatView | undefined> {
    const { host } = this;
    const { recallScope } = this.caller;
    const session = await host.read(key);
    if (recallScope === undefined || session.row?.recallScope !== recallScope) return undefined;
    const lineage = new Lineage();
    const onBranch = await lineage.summarised(host.use('storage'), session, this.signal);
    for (const { entry } of outgoingItems(session.branch)) onBranch.add(entry.id);
    const route = { ...(await host.resolve(key)), verbatim: true };
    return {
      label: labelOf(key),
      screening: { session, route, results: lineage.results },
      shows: (entryId) => onBranch.has(entryId) && !lineage.withheld.has(entryId),
    };
  }
}
