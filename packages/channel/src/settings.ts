import { type RestrictingKeys, z } from '@threadkeep/sdk';

/** A schema for a list of the platform's ids. They are read as strings, without a prefix such as `telegram:`. */
export function idList(...prefixes: string[]): z.ZodType<string[], (string | number)[]> {
  const bare = (id: string | number): string => {
    const [prefix = '', ...rest] = String(id).split(':');
    return rest.length > 0 && prefixes.includes(prefix.toLowerCase()) ? bare(rest.join(':')) : String(id);
  };
  // A longer number has lost digits by the time that it is read, and would admit someone else.
  return z.array(z.union([z.string(), z.int('Put a long id in quotes')]).transform(bare));
}

/** How the agent behaves in one group, or in one thread of it. */
export interface GroupRules {
  enabled?: boolean;
  requireMention?: boolean;
  allowFrom?: string[];
  systemPrompt?: string;
}

/** What every channel has under `channels.<id>`. */
export interface ChannelSettings {
  enabled: boolean;
  dmPolicy: 'pairing' | 'allowlist' | 'open' | 'disabled';
  allowFrom?: string[];
  groupPolicy: 'allowlist' | 'open' | 'disabled';
  groupAllowFrom?: string[];
  groups: Record<string, GroupRules & { topics: Record<string, GroupRules> }>;
  requireMention: boolean;
  historyLimit: number;
  debounceMs: number;
  mediaMaxMb: number;
  streaming: boolean | string | { mode?: string };
}

function inBoth(one: string[] | undefined, other: string[] | undefined): string[] | undefined {
  if (!one || one.includes('*')) return other ?? one;
  return !other || other.includes('*') ? one : one.filter((id) => other.includes(id));
}

/** Applies the section `dm` of OpenClaw's older configs. Where an older key and its successor are both set, a sender must pass both. */
export function withOlderDmKeys<Settings extends ChannelSettings>(
  settings: Settings,
  dm: { enabled?: boolean; policy?: ChannelSettings['dmPolicy']; allowFrom?: string[] } = {},
): Settings {
  const isOff = dm.enabled === false || dm.policy === 'disabled';
  const dmPolicy = settings.dmPolicy === 'open' ? (dm.policy ?? 'open') : settings.dmPolicy;
  return { ...settings, dmPolicy: isOff ? 'disabled' : dmPolicy, allowFrom: inBoth(settings.allowFrom, dm.allowFrom) };
}

/** OpenClaw's key for a channel's proxy, which no bundled channel can honour. */
export const proxyKey = (channel: string): RestrictingKeys => ({
  path: new RegExp(String.raw`^channels\.${channel}\.(accounts\.[^.]+\.)?proxy$`),
  fix: 'Threadkeep would connect without it, so remove it, or name a relay as the channel’s apiRoot',
});

/** OpenClaw's key that hides quoted messages by their author. Here the model is shown every quote. */
export const contextVisibilityKey = (channel: string): RestrictingKeys => ({
  path: new RegExp(String.raw`^channels\.${channel}\.(accounts\.[^.]+\.)?contextVisibility$`),
  harmless: ['all'],
  fix: 'remove it if the model may read what an admitted sender replies to or forwards, whoever wrote that',
});
