import { findGateway } from '@threadkeep/gateway';
import { consoleLink, findStateDir, type GlobalFlags, report } from '@threadkeep/library/internal';
import { ThreadkeepError } from '@threadkeep/sdk';
import type { Command } from 'commander';

async function printLink({ stateDir, json }: GlobalFlags): Promise<void> {
  const presence = await findGateway(findStateDir(stateDir));
  if (!presence)
    throw new ThreadkeepError(
      'NO_GATEWAY',
      'No gateway serves this state directory. Start one with "threadkeep gateway", or see a sample with "threadkeep replay --open".',
    );
  if ((await fetch(consoleLink({ url: presence.url }))).status === 404)
    throw new ThreadkeepError('NO_CONSOLE', 'The console is turned off. Set gateway.controlUi.enabled to true.');
  report({ url: consoleLink(presence) }, json, ({ url }) => url);
}

export function addConsole(program: Command): void {
  program
    .command('console')
    .description('print a link to the running gateway’s console, with its token')
    .action((_flags, command: Command) => printLink(command.optsWithGlobals()));
}
