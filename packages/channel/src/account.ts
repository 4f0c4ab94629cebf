import {
  isRetryable,
  isThreadkeepError,
  messageOf,
  type Origin,
  type PluginApi,
  ThreadkeepError,
} from '@threadkeep/sdk';
import { censor } from '@threadkeep/util';
import { listedRules } from './admission.js';
import type { ChannelDefinition } from './define.js';
import type { Connecting, Limits, Platform } from './platform.js';
import type { ChannelSettings, GroupRules } from './settings.js';

export type Stores = Pick<Connecting<unknown>, 'pending' | 'positions'>;

/** One of the operator's accounts on a channel. Its platform's code is loaded when it is first needed. */
export class Account {
  readonly channel: string;
  readonly label: string;
  readonly limits: Limits;
  /** Where its settings are in the config. */
  readonly path: string;
  #connecting?: Promise<Platform>;
  #secrets: readonly string[] = [];

  constructor(
    private readonly definition: ChannelDefinition,
    readonly api: PluginApi,
    readonly id: string | undefined,
    readonly settings: ChannelSettings,
    readonly stores: Stores,
  ) {
    const { id: channel, label = channel, limits } = definition;
    this.channel = channel;
    this.label = id === undefined ? label : `${label} (${id})`;
    this.limits = limits;
    this.path = configPath(channel, id);
  }

  platform(): Promise<Platform> {
    this.#connecting ??= this.#connect().catch((error: unknown) => {
      this.#connecting = undefined;
      throw error;
    });
    return this.#connecting;
  }

  /** Calls the platform, and keeps its tokens out of the error. */
  async call<Result>(work: (platform: Platform) => Result): Promise<Awaited<Result>> {
    // A reply waits until the operator has set what is missing.
    const platform = await this.platform().catch((error: unknown) =>
      Promise.reject(new ThreadkeepError('SEND_FAILED', this.describe(error), { retryable: true })),
    );
    try {
      return await work(platform);
    } catch (error) {
      if (!isThreadkeepError(error)) throw new Error(this.describe(error));
      throw new ThreadkeepError(error.code, this.describe(error), {
        retryable: isRetryable(error),
        retryAfterMs: error.retryAfterMs,
      });
    }
  }

  describe(error: unknown): string {
    return `${this.label}: ${censor(this.#secrets)(messageOf(error))}`;
  }

  async rulesFor(from: Origin): Promise<GroupRules | undefined> {
    if (!from.group) return undefined;
    const { definition, settings, api } = this;
    return definition.rulesFor ? definition.rulesFor(settings, from, api) : listedRules(settings, from);
  }

  async #connect(): Promise<Platform> {
    const { definition, settings, id: accountId, api } = this;
    const platform = await definition.connect({ settings, accountId, api, log: api.log, ...this.stores });
    this.#secrets = platform.secrets?.filter(Boolean) ?? [];
    return platform;
  }
}

/** A chat, whichever of its threads is meant. */
export const chatOf = ({ group, senderId }: Origin): string => JSON.stringify(group ? [group.id] : ['', senderId]);

type Section = Record<string, unknown>;

const defined = (section: Section): Section =>
  Object.fromEntries(Object.entries(section).filter(([, value]) => value !== undefined));

/** The settings of each account that is on, by its id. The default account has none. */
export function accountsIn(
  { accounts, ...top }: Section,
  { id, credentials, required }: { id: string; credentials: readonly string[]; required: readonly string[] },
): Map<string | undefined, Section> {
  const { default: ownDefault, ...named } = accounts as Record<string, Section>;
  // Two accounts with one token would take each other's messages.
  const inherited = Object.fromEntries(Object.entries(top).filter(([key]) => !credentials.includes(key)));
  const hasDefault = ownDefault || Object.keys(named).length === 0 || credentials.some((key) => top[key] !== undefined);
  const all = new Map<string | undefined, Section>();
  if (hasDefault) all.set(undefined, { ...top, ...defined(ownDefault ?? {}) });
  for (const [name, own] of Object.entries(named)) all.set(name, { ...inherited, ...defined(own) });

  for (const [name, settings] of all) {
    const missing = required.find((key) => settings[key] === undefined);
    if (!top.enabled || !settings.enabled) all.delete(name);
    else if (missing) throw new ThreadkeepError('CONFIG_INVALID', `Set ${configPath(id, name)}.${missing}.`);
  }
  return all;
}

const configPath = (id: string, accountId: string | undefined): string =>
  accountId === undefined ? `channels.${id}` : `channels.${id}.accounts.${accountId}`;
