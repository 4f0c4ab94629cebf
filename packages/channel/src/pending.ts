import { type PluginApi, z } from '@threadkeep/sdk';

/** Something that is under way, and that a later start must finish or undo. */
export interface PendingItem<Value = unknown> {
  kind: string;
  /** Tells it from the others of its kind and account. */
  id: string;
  accountId?: string;
  /** The session that it is exported and erased with. */
  sessionKey: string;
  /** A little JSON. */
  value: Value;
}

type ItemName = Pick<PendingItem, 'kind' | 'id' | 'accountId'>;

/** The document is rewritten whole, so it must stay small. Past this, the oldest item goes. */
const MAX_ITEMS = 500;
/** These stand for something in the chat, which stays there if the item is erased. */
const SHOWN_KINDS = new Set(['draft', 'reaction']);

const itemsSchema = z
  .array(
    z.object({
      kind: z.string(),
      id: z.string(),
      accountId: z.string().optional(),
      sessionKey: z.string(),
      value: z.unknown(),
    }),
  )
  .catch([]);

const isSame = (first: ItemName, second: ItemName): boolean =>
  first.kind === second.kind && first.id === second.id && first.accountId === second.accountId;

/** A channel's pending items, in the record `<channel>/pending`. Without the `records` slot it keeps nothing. */
export class PendingStore {
  readonly #document: string;

  constructor(
    private readonly api: PluginApi,
    channel: string,
  ) {
    this.#document = `${channel}/pending`;
    api.on('eraseSession', async ({ route, keep, isOldCopy }) => {
      const isErased = ({ sessionKey }: PendingItem): boolean => sessionKey === route.key;
      const items = (await this.#read()).filter(isErased);
      for (const { kind } of items)
        if (SHOWN_KINDS.has(kind) && !isOldCopy)
          keep({
            what: `The bot's ${kind} in the ${channel} chat of ${route.key}`,
            why: 'The platform failed or the account is off. Remove it there.',
          });
      if (items.length > 0) await this.#remove(isErased);
    });
    api.on('exportSession', async ({ route, add }) => {
      const items = (await this.#read()).filter(({ sessionKey }) => sessionKey === route.key);
      if (items.length > 0) add(`${channel}Pending`, items);
    });
  }

  /** One account's items of a kind, oldest first. */
  async list<Value>(kind: string, accountId: string | undefined): Promise<PendingItem<Value>[]> {
    return (await this.#read()).filter(
      (item) => item.kind === kind && item.accountId === accountId,
    ) as PendingItem<Value>[];
  }

  /** Whether an account has any item of a session. */
  async has(sessionKey: string, accountId: string | undefined): Promise<boolean> {
    return (await this.#read()).some((item) => item.sessionKey === sessionKey && item.accountId === accountId);
  }

  /** Adds an item, or replaces the one with its id. */
  async put(item: PendingItem): Promise<void> {
    const json = JSON.parse(JSON.stringify(item)) as PendingItem;
    await this.api.find('records')?.updateDocument(this.#document, (document) => {
      const others = itemsSchema.parse(document).filter((other) => !isSame(other, item));
      return [...others, json].slice(-MAX_ITEMS);
    });
  }

  /** Removes an item. Of all gateways that try, one gets true. */
  take(item: ItemName): Promise<boolean> {
    return this.#remove((other) => isSame(other, item));
  }

  async #read(): Promise<PendingItem[]> {
    return itemsSchema.parse(await this.api.find('records')?.readDocument(this.#document));
  }

  async #remove(matches: (item: PendingItem) => boolean): Promise<boolean> {
    let wasThere = true;
    await this.api.find('records')?.updateDocument(this.#document, (document) => {
      const items = itemsSchema.parse(document);
      wasThere = items.some(matches);
      return items.filter((item) => !matches(item));
    });
    return wasThere;
  }
}
