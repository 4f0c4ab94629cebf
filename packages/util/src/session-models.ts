import type { Models, Snapshot } from '@threadkeep/sdk';

/** The models that a conversation is talking to. Its text may go to no others, unless the operator named them. */
export async function sessionModels(
  models: Models,
  { agentId, row }: Pick<Snapshot, 'agentId' | 'row'>,
): ReturnType<Models['chain']> {
  return row?.turnModel ? [await models.resolve(row.turnModel)] : models.chain(agentId, row);
}
