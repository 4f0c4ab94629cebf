import { type Caller, callPlugin, type Finding, type Host, type KeyedRow, messageOf, modelName } from '@threadkeep/sdk';
import { history } from '@threadkeep/transcript';
import { formatCount, withDeadline } from '@threadkeep/util';
import { cleanUp } from './cleanup.js';
import { pastLimits } from './history.js';
import { type NamedInConfig, probeModels } from './probe.js';
import type { Settings } from './settings.js';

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
    messages.reduce(
      (sum, message) => sum + (message.role === role ? host.use('tokenizer').countMessage(message) : 0),
      0,
    );
  const causes: [boolean, string][] = [
    [isCramped, `the system prompt and tools take ${formatCount(overhead.tokens)} tokens; shorten AGENTS.md`],
    [
      budget.reserveTokens > budget.contextWindow / 2,
      `the reserve takes ${formatCount(budget.reserveTokens)} tokens; lower reserveTokens and reserveTokensFloor`,
    ],
    [
      tokensOf('toolResult') > tokensOf('user') + tokensOf('assistant'),
      `tool results took ${formatCount(tokensOf('toolResult'))} tokens of late; turn on contextPruning, or make the tools say less`,
    ],
    [
      true,
      `the window of ${modelName(model)} is small for these messages; check its contextWindow, lower keepRecentTokens, or use a larger model`,
    ],
  ];
  const cause = causes.find(([applies]) => applies)?.[1];
  const message = `${key} compacts often (${compactions} times in its last ${messages.length - compactions} messages): a compaction frees about ${formatCount(room)} tokens of a ${formatCount(budget.contextWindow)}-token window, and ${cause}.`;
  return [{ level: 'warning', message }];
}

async function examineAgent(host: Host, settings: Settings, agentId: string, fix: boolean): Promise<Finding[]> {
  const storage = host.use('storage');
  const findings = await host.use('upkeep').check(agentId, { fix });
  if (findings.some(({ level, fixed }) => level === 'error' && !fixed)) return findings;
  for (const keyed of (await storage.list(agentId, { limit: FREQUENT.sessionsChecked })).rows) {
    if (keyed.row.compactionCount) findings.push(...(await explainCompactions(host, keyed)));
  }
  const { wouldMutate, history: lost, warnings } = await cleanUp(host, settings, agentId, { dryRun: true });
  const messages = wouldMutate ? [pastLimits(agentId, lost), ...warnings] : warnings;
  return [...findings, ...messages.map((message): Finding => ({ level: 'warning', message }))];
}

/** Checks the models, each store and each recent session's rate of compaction. Without `named`, no model is called. */
export async function examine(
  host: Host,
  settings: Settings,
  agents: readonly string[],
  fix: boolean,
  named: NamedInConfig | undefined,
): Promise<Finding[]> {
  const findings = named ? await probeModels(host, agents, named) : [];
  for (const agentId of agents)
    findings.push(
      ...(await examineAgent(host, settings, agentId, fix).catch((error: unknown) => [
        { level: 'error' as const, message: messageOf(error) },
      ])),
    );
  return findings;
}

/** A plugin takes part by registering a method `<name>.check` that returns `{ findings }`. */
export async function askPlugins(host: Host, caller: Caller): Promise<Finding[]> {
  const checks = [...host.registered('methods').keys()]
    .filter((name): name is `${string}.check` => name.endsWith('.check'))
    .map((name) =>
      withDeadline({ ms: CHECK_TIMEOUT_MS, what: name }, () => callPlugin(host, name, {}, caller)).then(
        (result) => result?.findings ?? [],
        (error: unknown): Finding[] => [{ level: 'error', message: host.redact(messageOf(error)) }],
      ),
    );
  return (await Promise.all(checks)).flat();
}
