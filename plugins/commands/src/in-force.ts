import { type Host, isThreadkeepError, type Snapshot, type Turn } from '@threadkeep/sdk';

/** The session, with the model that this message chose for itself, if it chose one. */
export async function sessionInForce(host: Host, { session, message }: Turn): Promise<Snapshot> {
  if (!message.model || !session.row) return session;
  const { provider, id } = await host.use('models').resolve(message.model);
  return { ...session.snapshot(), row: { ...session.row, providerOverride: provider, modelOverride: id } };
}

/** An expected failure as an answer. Its details, such as paths and providers, are for the owner alone. */
export function explain(error: unknown, { route }: Turn): string {
  if (!isThreadkeepError(error) || error.retryable) throw error;
  return route.ownerOnly ? error.message : 'That model is not available.';
}
