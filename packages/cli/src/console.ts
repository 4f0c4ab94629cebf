import { fileURLToPath } from 'node:url';
import type { Presence } from '@threadkeep/gateway';

/** The folder with the console's page, for the gateway plugin's `consoleDir` option. */
export const consoleDir: string = fileURLToPath(new URL('.', import.meta.resolve('@threadkeep/console/index.html')));

export const CONSOLE_KEY = 'plugins.entries.gateway.config.consoleDir';

/** With a token, the link signs its reader in. */
export function consoleLink({ url, token }: Pick<Presence, 'url'> & Partial<Presence>, sessionKey?: string): string {
  const route = sessionKey === undefined ? '' : `session/${encodeURIComponent(sessionKey)}`;
  return `${url.replace(/^ws/, 'http')}/${token === undefined ? '' : `#/${route}?token=${encodeURIComponent(token)}`}`;
}
