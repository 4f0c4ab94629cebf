import { once } from 'node:events';
import { findGateway, refuseSecondGateway, tokenPath } from '@threadkeep/gateway';
import {
  CONSOLE_KEY,
  consoleDir,
  consoleLink,
  findStateDir,
  type GlobalFlags,
  loadSetup,
  printError,
  report,
  startKernel,
  watchConfig,
} from '@threadkeep/library/internal';
import { ThreadkeepError } from '@threadkeep/sdk';
import { valueAt } from '@threadkeep/util';
import type { Command } from 'commander';
import { wholeNumber } from './flags.js';

/** After this, the turns still running are cancelled. The next start takes them up again. */
const DRAIN_MS = 30_000;

async function runGateway(flags: GlobalFlags & { port?: number }): Promise<void> {
  const setup = await loadSetup(flags);
  await refuseSecondGateway(setup.stateDir);
  const overrides = {
    'gateway.port': flags.port,
    'gateway.auth.token': flags.token,
    'plugins.entries.gateway.config.configPath': setup.file.path,
    [CONSOLE_KEY]: consoleDir,
  };
  const kernel = await startKernel(setup, { overrides });
  const stopped = Promise.race(['SIGINT', 'SIGTERM'].map((signal) => once(process, signal)));
  const alive = setInterval(() => {}, 2 ** 30);
  try {
    await kernel.serve();
    const presence = await findGateway(setup.stateDir);
    if (!presence)
      throw new ThreadkeepError(
        'NO_GATEWAY',
        'The gateway plugin is turned off. Remove plugins.entries.gateway.enabled.',
      );
    const isConfigured = flags.token ?? valueAt(setup.file.config, ['gateway', 'auth', 'token']);
    printError(`Listening on ${presence.url}.${isConfigured ? '' : ` The token is in ${tokenPath(setup.stateDir)}.`}`);
    // A log file is no place for the token.
    const link = consoleLink(process.stderr.isTTY ? presence : { url: presence.url });
    if (valueAt(setup.file.config, ['gateway', 'controlUi', 'enabled']) !== false)
      printError(`The console is at ${link}`);

    const stopWatching = await watchConfig(kernel, flags, setup, overrides);
    await stopped;
    await stopWatching();
    printError('Finishing the turns under way. Interrupt again to cancel them.');
  } finally {
    const cancel = (): void => void kernel.close({ cancel: true });
    setTimeout(cancel, DRAIN_MS).unref();
    process.once('SIGINT', cancel).once('SIGTERM', cancel);
    await kernel.close();
    clearInterval(alive);
  }
}

export function addGateway(program: Command): void {
  program
    .command('gateway')
    .description('run the gateway: the server, channels, schedules and maintenance')
    .option('--port <n>', 'the port (default: gateway.port, or 18789)', wholeNumber(0, 65_535))
    .action((_flags, command: Command) => runGateway(command.optsWithGlobals()));
}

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
