import { count, type GlobalFlags, report, table } from '@threadkeep/library/internal';
import type { ModelInfo } from '@threadkeep/sdk';
import type { Status } from '@threadkeep/session-methods';
import type { Command } from 'commander';
import { withReader } from '../client/client.js';

type Window = Partial<Pick<ModelInfo, 'contextWindow' | 'windowSource'>>;

const SOURCES: Record<NonNullable<Window['windowSource']>, string> = {
  config: 'from the config',
  server: 'from the server',
  catalogue: 'from the catalogue',
  learned: 'learned from an overflow',
  guess: "a guess; set the model's contextWindow",
};

function describe({
  gateway,
  storePath,
  sessions,
  model,
  modelProblem,
  context,
  budget,
  contextWindow,
  windowSource,
}: Status & Window & { gateway: { url?: string } }): string {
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
    ...(contextWindow && windowSource ? [['Window', `${count(contextWindow)} tokens (${SOURCES[windowSource]})`]] : []),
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
      return withReader(flags, async (client) => {
        const status = await client.call<Status>('status', { agentId: flags.agent });
        // There may be no model, or another plugin's, which has no such method.
        const { contextWindow, windowSource } = await client
          .call<Window>('models.get', { model: status.model })
          .catch((): Window => ({}));
        const gateway = { running: client.url !== undefined, url: client.url };
        report({ gateway, ...status, contextWindow, windowSource }, flags.json, describe);
      });
    });
}
