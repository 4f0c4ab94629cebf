// Which model a session and a turn use. Every runner, housekeeping and the commands must agree on that.
import {
  type Host,
  isThreadkeepError,
  type Logger,
  messageOf,
  type ModelInfo,
  modelName,
  type ModelRequest,
  type Models,
  type Route,
  type RowField,
  type RowPatch,
  type Run,
  type Snapshot,
  type Turn,
  z,
} from '@threadkeep/sdk';
import { outgoingMessages, separateReasoning } from '@threadkeep/transcript';

/** OpenAI refuses a request with more tools, so sources add none past this. */
export const MAX_TOOLS: number = 128;

/** A fallback that OpenClaw chose by itself is not the user's preference. */
const modelChoice: RowField = {
  schema: z.string(),
  lifetime: (row) => (row.modelOverrideSource === 'auto' ? 'conversation' : 'preference'),
};

/** The row fields that record the choice. */
export const MODEL_FIELDS: Readonly<Record<string, RowField>> = {
  turnModel: { schema: z.string(), lifetime: 'key' },
  modelBeforeTurn: { schema: z.string(), lifetime: 'conversation' },
  providerOverride: modelChoice,
  modelOverride: modelChoice,
  modelOverrideSource: modelChoice,
};

/** The models that a conversation is talking to. Its text may go to no others, unless the operator named them. */
export async function sessionModels(
  models: Models,
  { agentId, row }: Pick<Snapshot, 'agentId' | 'row'>,
): ReturnType<Models['chain']> {
  return row?.turnModel ? [await models.resolve(row.turnModel, row)] : models.chain(agentId, row);
}

/** The model that stored compactions are sized for. A smaller one that only the last message named is not yet the session's own. */
export async function sizingModel(models: Models, session: Pick<Snapshot, 'agentId' | 'row'>): Promise<ModelInfo> {
  const [current] = await sessionModels(models, session);
  const { row } = session;
  if (!row?.turnModel || row.modelBeforeTurn === undefined) return current;
  const earlier = { ...session, row: { ...row, turnModel: row.modelBeforeTurn || undefined } };
  const [before = current] = await sessionModels(models, earlier).catch(() => []);
  return before.contextWindow > current.contextWindow ? before : current;
}

/** Makes a model a person's choice for a session, or with none takes the choice back. */
export function modelChoicePatch(model: ModelInfo | undefined): RowPatch {
  return {
    providerOverride: model?.provider ?? null,
    modelOverride: model?.id ?? null,
    modelOverrideSource: model ? 'user' : null,
    turnModel: null,
  };
}

/** A system event's model only passes through the main session, and through any other that a person writes in. */
const isPassingThrough = ({ route, message, session }: Turn): boolean =>
  message.system !== undefined && (route.main || session.row?.lastInteractionAt !== undefined);

/** Notes a message's own model on the row, before a command or a reset can start housekeeping, which follows it. */
export async function noteModel(turn: Turn, models: Models | undefined): Promise<void> {
  const { session, message } = turn;
  if (!message.model || !session.row || isPassingThrough(turn)) return;
  const { turnModel = '', modelBeforeTurn } = session.row;
  if (message.model === turnModel) {
    if (modelBeforeTurn !== undefined) await session.commit({ patch: { modelBeforeTurn: null } });
    return;
  }
  // A name that is wrong fails the turn later, and must not fail the housekeeping too.
  const model = await models?.resolve(message.model).catch(() => undefined);
  if (!model) return;
  const own = turnModel ? (modelBeforeTurn ?? turnModel) : '';
  await session.commit({
    patch: { turnModel: message.model, modelBeforeTurn: session.branch.length > 0 ? own : null },
  });
}

/** A fallback that is misnamed must not stop the models that work. */
async function namedFallbacks({ message, session }: Turn, models: Models, log: Logger): Promise<ModelInfo[]> {
  const resolve = (name: string): Promise<ModelInfo | void> =>
    models.resolve(name, session.row).catch((error: unknown) => log.warn(`A fallback is skipped. ${messageOf(error)}`));
  return (await Promise.all((message.fallbacks ?? []).map(resolve))).flatMap((model) => model ?? []);
}

/** The turn's model and fallbacks, and the session's own. A system event that names none stays with the conversation's provider. */
export async function chooseModels(
  turn: Turn,
  models: Models,
  log: Logger,
): Promise<{ chain: Run['models']; own: ModelInfo }> {
  const { session, message } = turn;
  const name = message.model ?? (message.system ? session.row?.turnModel : undefined);
  const [first, ...fallbacks]: [ModelInfo, ...ModelInfo[]] = name
    ? [await models.resolve(name, session.row)]
    : await models.chain(session.agentId, session.row);
  const chain = [first, ...(message.fallbacks ? await namedFallbacks(turn, models, log) : fallbacks)];
  if (!isPassingThrough(turn) && name !== session.row?.turnModel)
    await session.commit({ patch: { turnModel: name ?? null } });
  return { chain, own: name ? await sizingModel(models, session).catch(() => first) : first };
}

/**
 * The request that a session's next turn starts from: its entries in their stored shapes, as the `prepareContext`
 * taps leave them. It holds no lane and stores nothing. The plugin that calls it must use the `models` slot.
 * @param callersPrompt For a session under a caller's own loop, whose system prompt and tools come with each call.
 */
export async function nextRequest(
  host: Host,
  session: Snapshot,
  route: Route,
  callersPrompt: Pick<ModelRequest, 'system' | 'tools'> = { system: '', tools: [] },
): Promise<ModelRequest> {
  const verbatim = route.verbatim ?? session.row?.verbatim;
  const request = {
    ...(verbatim ? callersPrompt : { system: '', tools: host.toolsFor(route) }),
    model: await sizingModel(host.use('models'), session).catch((error: unknown) => callersModel(session, error)),
    thinkingLevel: session.row?.thinkingLevel,
    messages: outgoingMessages(session.branch),
  };
  return host.call('prepareContext', request, { route: { ...route, verbatim }, session });
}

/** The `models` contract for a caller who has exactly one. */
export function onlyModel(model: ModelInfo, call: Models['complete']): Models {
  const complete: Models['complete'] = async (request, options) => {
    const response = await call(request, options);
    return { ...response, content: separateReasoning(response.content) };
  };
  return { chain: async () => [model], resolve: async () => model, configured: () => [modelName(model)], complete };
}

/** With no model in the config, a session under a caller's own loop is sized for that of its last call. */
function callersModel({ row }: Snapshot, error: unknown): ModelInfo {
  const { verbatim, modelProvider: provider, model: id, contextTokens: contextWindow } = row ?? {};
  if (!isThreadkeepError(error, 'NO_MODEL') || !verbatim || !provider || !id || !contextWindow) throw error;
  return { provider, id, api: 'openai-completions', contextWindow };
}
