import { sessionModels } from '@threadkeep/conventions';
import {
  type AssistantMessage,
  type Finding,
  type Host,
  isThreadkeepError,
  type Message,
  messageOf,
  type ModelInfo,
  modelName,
  type ModelRequest,
  normalizeAgentId,
  type Route,
  type Snapshot,
  type ToolCall,
} from '@threadkeep/sdk';
import { textOf, toolCalls } from '@threadkeep/transcript';
import { formatCount, hashOf, Lanes, withDeadline } from '@threadkeep/util';
import type { MaintenanceApi } from './settings.js';

/** A local server may have to load the model, and to read the system prompt on a CPU. */
const TIMEOUT_MS = 120_000;
const SESSIONS_CHECKED = 50;
const HOUSEKEEPING_ANSWER_TOKENS = 4096;
const FLUSH_SETTING = 'agents.defaults.compaction.memoryFlush.model';
const QUESTION: Message = { role: 'user', content: 'Say OK.', timestamp: 0 };

/** A session without its conversation, which a probe must not carry. */
interface Subject {
  route: Route;
  session: Snapshot;
}

interface Probe extends Subject {
  request: ModelRequest;
  /** The setting that names the model, if it is one for housekeeping. */
  setting?: string;
}

function findingOf(error: unknown, setting?: string): Finding {
  const level = isThreadkeepError(error, 'NO_MODEL') ? 'warning' : 'error';
  return { level, message: setting ? `${setting}: ${messageOf(error)}` : messageOf(error) };
}

/** A new main session, and one recent session for each other choice of model and thinking level. */
async function subjectsOf(host: Host, agentId: string): Promise<[Subject, ...Subject[]]> {
  // A store that cannot be read has a finding of its own, and must not hide those of the models.
  const routeOf = (key: string): Promise<Route> =>
    host
      .resolve(key, agentId)
      .catch((): Route => ({ key, chatType: 'direct', owner: false, main: false, ownerOnly: false }));
  const route = await routeOf(`agent:${agentId}:main`);
  const subjects: [Subject, ...Subject[]] = [{ route, session: { key: route.key, agentId, branch: [], bytes: 0 } }];
  const { rows } = await host
    .use('storage')
    .list(agentId, { limit: SESSIONS_CHECKED })
    .catch(() => ({ rows: [] }));
  const seen = new Set<string>();
  for (const { key, row } of rows) {
    const choice = [row.turnModel, row.providerOverride, row.modelOverride, row.thinkingLevel];
    if (!choice.some(Boolean) || seen.has(choice.join())) continue;
    seen.add(choice.join());
    subjects.push({ route: await routeOf(key), session: { key, agentId, row, branch: [], bytes: 0 } });
  }
  return subjects;
}

/** The request that a first turn would send, as the engine builds it. */
async function turnProbe(host: Host, subject: Subject, model: ModelInfo): Promise<Probe> {
  await host.prepareTools(subject.route);
  const request = {
    model,
    system: '',
    tools: host.toolsFor(subject.route),
    thinkingLevel: subject.session.row?.thinkingLevel,
    cache: { key: hashOf('doctor', subject.session.agentId) },
    messages: [QUESTION],
  };
  return { ...subject, request: await host.call('prepareContext', request, subject) };
}

/** A flush is a turn with a cap on its answer. A summary has no tools either. */
async function housekeepingProbe(host: Host, subject: Subject, name: string, isFlush: boolean): Promise<Probe> {
  const model = await host.use('models').resolve(name);
  const maxOutputTokens = Math.min(HOUSEKEEPING_ANSWER_TOKENS, Math.floor(model.contextWindow / 16));
  const request = isFlush
    ? (await turnProbe(host, subject, model)).request
    : { model, system: 'Answer in a word.', tools: [], messages: [QUESTION] };
  return { ...subject, request: { ...request, maxOutputTokens } };
}

async function planProbes(
  host: MaintenanceApi,
  agentIds: Set<string>,
): Promise<{ probes: Probe[]; findings: Finding[] }> {
  const { model: summaryModel, memoryFlush } = host.config['agents.defaults.compaction'];
  const housekeeping = [
    { name: summaryModel, setting: 'agents.defaults.compaction.model', isFlush: false },
    { name: memoryFlush?.enabled !== false && memoryFlush?.model, setting: FLUSH_SETTING, isFlush: true },
  ];
  const probes: Probe[] = [];
  const findings: Finding[] = [];
  for (const agentId of agentIds) {
    const subjects = await subjectsOf(host, agentId);
    for (const subject of subjects) {
      try {
        for (const model of await sessionModels(host.use('models'), subject.session))
          probes.push(await turnProbe(host, subject, model));
      } catch (error) {
        findings.push(findingOf(error));
      }
    }
    for (const { name, setting, isFlush } of housekeeping) {
      try {
        if (name) probes.push({ ...(await housekeepingProbe(host, subjects[0], name, isFlush)), setting });
      } catch (error) {
        findings.push(findingOf(error, setting));
      }
    }
  }
  return { probes, findings };
}

function madeUpResult({ id, name }: ToolCall): Message {
  const content = [{ type: 'text' as const, text: 'Not run: this is a connection test. Say OK.' }];
  return { role: 'toolResult', toolCallId: id, toolName: name, content, isError: false, timestamp: 0 };
}

/** Throws whatever would end a real turn. Tools that the model calls are not run. */
async function send(host: Host, { request, route, session, setting }: Probe): Promise<void> {
  const name = modelName(request.model);
  const report = await host.find('compactor')?.inspect(session, route, request);
  if (report && report.size.tokens > report.budget.promptLimit) {
    throw new Error(
      `The system prompt and tools of agent "${session.agentId}" take ${formatCount(report.size.tokens)} tokens, which leaves no room in the ${formatCount(request.model.contextWindow)}-token window of ${name}. Shorten AGENTS.md or use a larger model.`,
    );
  }
  const ask = (messages: readonly Message[]): Promise<AssistantMessage> =>
    withDeadline({ ms: TIMEOUT_MS, what: `A test call to ${name}` }, (signal) =>
      host.use('models').complete({ ...request, messages }, { signal }),
    );
  const answer = await ask(request.messages);
  const results = toolCalls(answer).map(madeUpResult);
  // Some servers take tools, and then refuse their results.
  if (results.length > 0 && request.tools.length > 0) await ask([...request.messages, answer, ...results]);
  const isEmpty = !textOf(answer).trim() && results.length === 0;
  if (isEmpty && setting !== FLUSH_SETTING) throw new Error(`${name} answered with no text.`);
}

/** Asked after the call, which may have loaded the model and so settled its window. */
async function checkWindow(host: Host, name: string): Promise<Finding[]> {
  const { windowSource, contextWindow, provider } = await host.use('models').resolve(name);
  if (windowSource !== 'guess') return [];
  const message = `The context window of ${name} is a guess of ${formatCount(contextWindow)} tokens: neither its server nor the catalogue gave one. Set its contextWindow under models.providers.${provider}.models.`;
  return [{ level: 'warning', message }];
}

/** Only a real turn's request shows whether a turn works, so each model of each agent gets one. */
export async function probeModels(host: MaintenanceApi, agents: readonly string[]): Promise<Finding[]> {
  if (!host.find('models')) return [];
  // An agent of the config is probed though it may have no session yet.
  const configured = host.config['agents.list'].map(({ id }) => normalizeAgentId(id));
  const { probes, findings } = await planProbes(host, new Set([...agents, ...configured]));

  const distinct = new Map(probes.map((probe) => [hashOf({ ...probe.request, cache: undefined }), probe]));
  // One at a time for each provider: a local server would keep the others waiting past their deadline.
  const providers = new Lanes();
  const results = [...distinct.values()].map((probe) =>
    providers.run(probe.request.model.provider, async () => {
      const failures = await send(host, probe).then(
        () => [],
        (error: unknown) => [findingOf(error, probe.setting)],
      );
      return [...failures, ...(await checkWindow(host, modelName(probe.request.model)))];
    }),
  );
  findings.push(...(await Promise.all(results)).flat());
  return [...new Map(findings.map((finding) => [finding.message, finding])).values()];
}
