import { chooseAgents } from '@threadkeep/conventions';
import {
  type Caller,
  callPlugin,
  type Finding,
  type Host,
  type KeyedRow,
  messageOf,
  modelName,
  z,
} from '@threadkeep/sdk';
import { history } from '@threadkeep/transcript';
import { formatCount, sumOf, withDeadline } from '@threadkeep/util';
import { cleanUp, pastLimits } from './cleanup.js';
import { probeModels } from './probe.js';
import type { MaintenanceApi } from './settings.js';

const CHECK_TIMEOUT_MS = 30_000;
/** Compaction is frequent when the last messages of a session hold this many. */
const FREQUENT = { compactions: 3, messages: 60, sessionsChecked: 50 };

async function explainCompactions(host: Host, { key }: KeyedRow): Promise<Finding[]> {
  const messages = history(await host.use('storage').readTail({ key }, FREQUENT.messages));
  const compactions = messages.filter(({ role }) => role === 'compactionSummary').length;
  const session = await host.read(key);
  const report = await host
    .find('compactor')
    ?.inspect({ ...session, branch: [] }, await host.resolve(key))
    .catch(() => undefined);
  if (!report) return [];
  const { budget, size: overhead, model } = report;
  const isCramped = overhead.tokens > budget.threshold / 2;
  if (compactions < FREQUENT.compactions && !isCramped) return [];

  const room = budget.threshold - overhead.tokens - budget.keepRecentTokens - budget.summaryTokens;
  const tokensOf = (role: string): number =>
    sumOf(messages, (message) => (message.role === role ? host.use('tokenizer').countMessage(message) : 0));
  const toolTokens = tokensOf('toolResult');
  let cause = `the window of ${modelName(model)} is small for these messages; check its contextWindow, lower keepRecentTokens, or use a larger model`;
  if (isCramped) cause = `the system prompt and tools take ${formatCount(overhead.tokens)} tokens; shorten AGENTS.md`;
  else if (budget.reserveTokens > budget.contextWindow / 2)
    cause = `the reserve takes ${formatCount(budget.reserveTokens)} tokens; lower reserveTokens and reserveTokensFloor`;
  else if (toolTokens > tokensOf('user') + tokensOf('assistant'))
    cause = `tool results took ${formatCount(toolTokens)} tokens of late; turn on contextPruning, or make the tools say less`;
  const message = `${key} compacts often (${compactions} times in its last ${messages.length - compactions} messages): a compaction frees about ${formatCount(room)} tokens of a ${formatCount(budget.contextWindow)}-token window, and ${cause}.`;
  return [{ level: 'warning', message }];
}

async function examineAgent(host: MaintenanceApi, agentId: string, fix: boolean): Promise<Finding[]> {
  const storage = host.use('storage');
  const findings = await host.use('upkeep').check(agentId, { fix });
  if (findings.some(({ level, fixed }) => level === 'error' && !fixed)) return findings;
  for (const keyed of (await storage.list(agentId, { limit: FREQUENT.sessionsChecked })).rows) {
    if (keyed.row.compactionCount) findings.push(...(await explainCompactions(host, keyed)));
  }
  const { wouldMutate, history: lost, warnings } = await cleanUp(host, agentId, { dryRun: true });
  const messages = wouldMutate ? [pastLimits(agentId, lost), ...warnings] : warnings;
  return [...findings, ...messages.map((message): Finding => ({ level: 'warning', message }))];
}

export function registerDoctor(api: MaintenanceApi): void {
  const failed = (error: unknown): Finding[] => [{ level: 'error', message: api.redact(messageOf(error)) }];

  /** A plugin takes part by registering a method `<name>.check` that returns `{ findings }`. */
  async function askPlugins(caller: Caller): Promise<Finding[]> {
    const names = [...api.registered('methods').keys()].filter((name): name is `${string}.check` =>
      name.endsWith('.check'),
    );
    const checks = names.map(async (name) => {
      const result = await withDeadline({ ms: CHECK_TIMEOUT_MS, what: name }, () => callPlugin(api, name, {}, caller));
      return result?.findings ?? [];
    });
    return (await Promise.all(checks.map((check) => check.catch(failed)))).flat();
  }

  api.registerMethod({
    name: 'doctor',
    description: 'Checks the models, the stores and how often sessions compact. With `fix`, repairs what it can.',
    params: z.strictObject({ fix: z.boolean().default(false), callModels: z.boolean().default(true) }),
    async run({ fix, callModels }, caller) {
      // Routing fails on a store that cannot be read, which is just what there is to examine.
      const named = await chooseAgents(api, {}).catch(() => []);
      const agents = [...new Set([...named, ...(await api.use('storage').agents())])];
      const findings = callModels ? await probeModels(api, agents) : [];
      for (const agentId of agents) findings.push(...(await examineAgent(api, agentId, fix).catch(failed)));
      return { findings: [...findings, ...(await askPlugins(caller))] };
    },
  });
}
