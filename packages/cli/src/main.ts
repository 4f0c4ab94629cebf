#!/usr/bin/env node
import { printError } from '@threadkeep/library/internal';
import { isThreadkeepError, messageOf, VERSION } from '@threadkeep/sdk';
import { Command, CommanderError } from 'commander';
import { addAgents } from './commands/agents.js';
import { addCron } from './commands/cron.js';
import { addDoctor } from './commands/doctor.js';
import { repeatable } from './commands/flags.js';
import { addConsole, addGateway } from './commands/gateway.js';
import { addHistory } from './commands/history.js';
import { addInbox } from './commands/inbox.js';
import { addInit } from './commands/init.js';
import { addImport, addStorage } from './commands/moving.js';
import { addPlugins } from './commands/plugins.js';
import { addProxy } from './commands/proxy.js';
import { addCleanup, addErasure } from './commands/removal.js';
import { addSessions } from './commands/sessions.js';
import { addShow } from './commands/show.js';
import { addStatus } from './commands/status.js';
import { addChat, addSend } from './commands/talk.js';
import { addCompact, addEval, addReplay } from './commands/trials.js';
import { addUsage } from './commands/usage.js';

const EXIT_CODES: Record<string, number> = { USAGE: 2, INTERRUPTED: 130 };

function fail(error: unknown): number {
  // Commander has printed its own message.
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
  const expected = isThreadkeepError(error) || (error instanceof Error && 'syscall' in error);
  printError(`error: ${error instanceof Error && !expected ? error.stack : messageOf(error)}`);
  return (isThreadkeepError(error) && EXIT_CODES[error.code]) || 1;
}

const program = new Command('threadkeep')
  .description('Sessions and compaction for chat agents')
  .version(VERSION)
  .option('--state-dir <path>', 'where sessions are kept (default: $THREADKEEP_STATE_DIR or ~/.threadkeep)')
  .option('--config <path>', 'the config file (default: threadkeep.json or openclaw.json in the state directory)')
  .option('--plugin <path>', 'also load this plugin', repeatable)
  .option('--url <address>', 'use the gateway at this address')
  .option('--token <token>', 'the gateway’s token (default: $THREADKEEP_GATEWAY_TOKEN with --url)')
  .option('--json', 'print the result as JSON')
  .configureHelp({ showGlobalOptions: true })
  .exitOverride();

addInit(program);
addReplay(program);
addProxy(program);
addChat(program);
addSend(program);
addStatus(program);
const sessions = addSessions(program);
addShow(sessions);

addHistory(sessions);
addCleanup(sessions);
addErasure(sessions);
addUsage(sessions);
addCompact(program);
addEval(program);
addGateway(program);
addInbox(program);
addConsole(program);
addCron(program);
addAgents(program);
addPlugins(program);
addStorage(program);
addImport(program);
addDoctor(program);

// A reader such as `head` may leave early. The work must still finish.
process.stdout.on('error', () => {});

await program.parseAsync().catch((error: unknown) => (process.exitCode = fail(error)));
// A plugin's stray timer or socket must not keep the command alive.
process.stdout.write('', () => process.stderr.write('', () => process.exit()));
