import { definePlugin, type Origin, type Plugin, type PluginApi, z } from '@threadkeep/sdk';
import { PendingStore } from './pending.js';
import type { Connecting, Limits, Platform } from './platform.js';
import { type MessageIds, PositionStore } from './positions.js';
import { overheardField } from './quotes.js';
import { requiredKeys, sectionSchema, type Shape } from './schema.js';
import type { ChannelSettings, GroupRules } from './settings.js';

/** A channel's settings: those that every channel has, and its own. */
export type SettingsWith<Own extends Shape> = ChannelSettings & { [Key in keyof Own]: z.output<Own[Key]> };

/** What is particular to one platform. */
export interface ChannelDefinition<Own extends Shape = Record<never, never>> {
  /** Names the plugin, its section `channels.<id>`, and its sessions. */
  id: string;
  /** Its name in the log. */
  label?: string;
  limits: Limits;
  /** Schemas for its own keys in that section. A function is called only if the section is there. */
  settings?: Own | (() => Own);
  /** Those of them that one account must not inherit from another. */
  credentials?: readonly (keyof Own & string)[];
  /** The section to assume when the config has none. Without it, the channel is then off. */
  whenUnconfigured?: Record<string, unknown>;
  /** Besides the channel's id, what may stand before a user's id in an allow list, as in `user:123`. */
  idPrefixes?: readonly string[];
  /** For a channel that keeps `positions`: how its messages' ids go with time. */
  messageIds?: MessageIds;
  /** Called once for each account, when it is first needed. Import a large client library here. It should not need the network. */
  connect(connecting: Connecting<SettingsWith<Own>>): Platform | Promise<Platform>;
  /** Turns keys of the platform's own into the common ones. */
  prepareSettings?(settings: SettingsWith<Own>): SettingsWith<Own>;
  /** A group's rules, for a platform that does not keep them under `groups`. Undefined if the group is not listed. */
  rulesFor?(
    settings: SettingsWith<Own>,
    from: Origin,
    api: PluginApi,
  ): GroupRules | undefined | Promise<GroupRules | undefined>;
  /** Registers anything more, such as a command. It runs only if an account is on. */
  setup?(api: PluginApi): void;
}

/**
 * Makes a plugin of a platform. It adds admission, mentions, bursts, attachments, typing, drafts, splitting and retries.
 * @example
 * export default defineChannel({
 *   id: 'door',
 *   limits: { textLength: 500 },
 *   connect: () => ({
 *     listen: ({ receive }) => door.on('ring', ({ id, visitor, text }) => receive({ id, senderId: visitor, text })),
 *     send: (to, { text }) => door.speak(to.senderId, text),
 *   }),
 * });
 */
export function defineChannel<Own extends Shape = Record<never, never>>(given: ChannelDefinition<Own>): Plugin {
  const definition = given as unknown as ChannelDefinition<Shape>;
  const { id, settings = {}, idPrefixes = [], whenUnconfigured } = definition;
  if (!(definition.limits?.textLength >= 40))
    throw new Error(`The channel "${id}" needs limits.textLength, of 40 or more.`);
  const path = `channels.${id}`;
  // A channel that is not configured costs no memory for its schemas, nor for the rest of the kit.
  const own = (): Shape => (typeof settings === 'function' ? settings() : settings);
  const lazy = z.lazy(() => sectionSchema(own(), [id, ...idPrefixes]));
  // `optional` looks inside the schema that it wraps, which would build it.
  const schema = z.preprocess((section) => section, lazy);
  return definePlugin({
    name: id,
    requires: ['inbox'],
    config: { [path]: schema.optional() },
    rowFields: overheardField(id),
    async setup(api) {
      // What they hold stays when the channel is turned off, and must still be erased.
      const { messageIds } = definition;
      const stores = {
        pending: new PendingStore(api, id),
        positions: messageIds && new PositionStore(api, id, messageIds),
      };
      const section = api.config[path] ?? (whenUnconfigured && schema.parse(whenUnconfigured));
      if (section) (await import('./wiring.js')).wire(api, definition, section, requiredKeys(own()), stores);
    },
  });
}
