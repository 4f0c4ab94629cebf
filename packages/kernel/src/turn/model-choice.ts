import { sizingModel } from '@threadkeep/conventions';
import { type Logger, messageOf, type ModelInfo, type Models, type Run, type Turn } from '@threadkeep/sdk';
import type { Generation } from '../host/generation.js';

/** A system event's model only passes through the main session, and through any other that a person writes in. */
const isPassingThrough = ({ route, message, session }: Turn): boolean =>
  message.system !== undefined && (route.main || session.row?.lastInteractionAt !== undefined);

/** Notes a message's own model on the row, before a command or a reset can start housekeeping, which follows it. */
export async function noteModel(turn: Turn, generation: Generation): Promise<void> {
  const { session, message } = turn;
  if (!message.model || !session.row || isPassingThrough(turn)) return;
  const { turnModel = '', modelBeforeTurn } = session.row;
  if (message.model === turnModel) {
    if (modelBeforeTurn !== undefined) await session.commit({ patch: { modelBeforeTurn: null } });
    return;
  }
  // A name that is wrong fails the turn later, and must not fail the housekeeping too.
  const model = await generation
    .find('models')
    ?.resolve(message.model)
    .catch(() => undefined);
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
