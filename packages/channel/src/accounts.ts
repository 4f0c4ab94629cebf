import { ThreadkeepError } from '@threadkeep/sdk';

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

export const configPath = (id: string, accountId: string | undefined): string =>
  accountId === undefined ? `channels.${id}` : `channels.${id}.accounts.${accountId}`;
