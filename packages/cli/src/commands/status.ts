import { type Budget, type ContextSize, type Host, isThreadkeepError, modelName } from '@threadkeep/sdk';
import type { Command } from 'commander';
import { type GlobalFlags, loadSetup, withKernel } from '../boot.js';
import { count, report, table } from '../terminal.js';

interface Status {
  agentId: string;
  storePath: string;
  sessions: number;
  model?: string;
  /** Why there is no model. */
  modelProblem?: string;
  /** Of the main session. */
  context?: ContextSize;
  budget?: Budget;
}

async function gather(host: Host, agent: string | undefined): Promise<Status> {
  const route = await host.route({ text: '', agentId: agent });
  const session = await host.read(route.key);
  const { agentId } = session;
  const storage = host.use('storage');
  const status = {
    agentId,
    storePath: storage.describe(agentId),
    sessions: (await storage.list(agentId, { limit: 1 })).total,
  };
  try {
    const [model] = await host.use('models').chain(agentId, session.row);
    const inspected = await host.find('compactor')?.inspect(session, route);
    return { ...status, model: modelName(model), context: inspected?.size, budget: inspected?.budget };
  } catch (error) {
    if (isThreadkeepError(error)) return { ...status, modelProblem: error.message };
    throw error;
  }
}

function describe({ storePath, sessions, model, modelProblem, context, budget }: Status): string[][] {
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
  return [
    ['Store', storePath],
    ['Sessions', String(sessions)],
    ['Model', model ?? modelProblem ?? ''],
    ...(sizes ?? []),
  ];
}

export function addStatus(program: Command): void {
  program
    .command('status')
    .description('show the store, the model and the budgets in force')
    .option('--agent <id>', 'the agent')
    .action(async (_flags, command: Command) => {
      const flags = command.optsWithGlobals<GlobalFlags & { agent?: string }>();
      const setup = await loadSetup(flags);
      const status = await withKernel(setup, {}, (kernel) => gather(kernel, flags.agent));
      const result = { stateDir: setup.stateDir, configPath: setup.file.path, ...status };
      report(result, flags.json, () =>
        table([['State', result.stateDir], ['Config', result.configPath], ...describe(status)]),
      );
    });
}
