import type { Status } from '@threadkeep/session-methods';
import type { Command } from 'commander';
import type { GlobalFlags } from '../boot.js';
import { withClient } from '../client/client.js';
import { count, report, table } from '../terminal.js';

function describe({
  gateway,
  storePath,
  sessions,
  model,
  modelProblem,
  context,
  budget,
}: Status & { gateway: { url?: string } }): string {
  const sizes = budget &&
    context && [
      [
        'Main session',
        `${count(context.tokens)} of ${count(budget.contextWindow)} tokens${context.estimated ? ' (estimate)' : ''}`,
      ],
      ['Compacts above', `${count(budget.threshold)} tokens`],
      ['Reserve', `${count(budget.reserveTokens)} tokens`],
      ['Kept tail', `${count(budget.keepRecentTokens)} tokens`],
      ['Summary', `up to ${count(budget.summaryTokens)} tokens`],
    ];
  return table([
    ['Gateway', gateway.url ?? 'not running'],
    ['Store', storePath],
    ['Sessions', String(sessions)],
    ['Model', model ?? modelProblem ?? ''],
    ...(sizes ?? []),
  ]);
}

export function addStatus(program: Command): void {
  program
    .command('status')
    .description('show the gateway, the store, the model and the budgets in force')
    .option('--agent <id>', 'the agent')
    .action((_flags, command: Command) => {
      const flags = command.optsWithGlobals<GlobalFlags & { agent?: string }>();
      return withClient(flags, {}, async (client) => {
        const status = await client.call<Status>('status', { agentId: flags.agent });
        report({ gateway: { running: client.url !== undefined, url: client.url }, ...status }, flags.json, describe);
      });
    });
}
