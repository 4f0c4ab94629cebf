import { BUILT_IN_APIS } from '@threadkeep/models';
import { type Command, Option } from 'commander';

export function addInit(program: Command): void {
  program
    .command('init')
    .description('find a model, prove it with one turn, and write the config')
    .option('--model <provider/id>', 'the model; with --base-url, its id there')
    .option('--base-url <address>', 'the address of a model server')
    .option('--api-key-env <name>', 'the environment variable that holds the key')
    .addOption(new Option('--api <format>', 'the server’s wire format').choices(BUILT_IN_APIS.map(({ id }) => id)))
    .option('--import [dir]', 'import OpenClaw’s state directory, and prove its config')
    .option('--no-import', 'leave an OpenClaw directory alone')
    .option('-y, --yes', 'ask nothing: import what is found, or take the first model')
    .option('--force', 'replace an existing config, and keep a copy of it')
    .action(async (_flags, command: Command) => (await import('../init/init.js')).init(command.optsWithGlobals()));
}
