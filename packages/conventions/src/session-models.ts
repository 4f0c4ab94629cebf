import type { ModelInfo, Models, RowPatch, Snapshot } from '@threadkeep/sdk';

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
