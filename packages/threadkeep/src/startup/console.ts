import type { Presence } from '@threadkeep/gateway';

export { consoleDir } from '../exports/console-dir.js';

export const CONSOLE_KEY = 'plugins.entries.gateway.config.consoleDir';

/** With a token, the link signs its reader in. */
export function consoleLink({ url, token }: Pick<Presence, 'url'> & Partial<Presence>, sessionKey?: string): string {
  const route = sessionKey === undefined ? '' : `session/${encodeURIComponent(sessionKey)}`;
  return `${url.replace(/^ws/, 'http')}/${token === undefined ? '' : `#/${route}?token=${encodeURIComponent(token)}`}`;
}
