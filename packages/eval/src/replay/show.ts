import { once } from 'node:events';
import { findGateway } from '@threadkeep/gateway';
import type { Kernel } from '@threadkeep/kernel';
import { consoleLink, printError } from '@threadkeep/library/internal';
import { ThreadkeepError } from '@threadkeep/sdk';

/** Serves a finished replay to the console, until an interrupt. */
export async function showInConsole(
  kernel: Kernel,
  stateDir: string,
  sessionKey: string,
  interrupt: AbortSignal,
): Promise<void> {
  await kernel.serve();
  const presence = await findGateway(stateDir);
  if (!presence)
    throw new ThreadkeepError('NO_GATEWAY', '--open needs the gateway plugin. Remove plugins.entries.gateway.enabled.');
  const link = consoleLink(presence, sessionKey);
  printError(`The console is at ${link}\nPress Ctrl-C to leave.`);
  if (process.stderr.isTTY) {
    // The link is printed, so a machine with no browser needs no error.
    await (await import('open')).default(link).then(
      (browser) => browser.on('error', () => {}),
      () => {},
    );
  }
  if (!interrupt.aborted) await once(interrupt, 'abort');
}
