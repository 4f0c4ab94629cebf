import { isThreadkeepError, type Snapshot, type Turn } from '@threadkeep/sdk';

/** The session, with the model that this message chose for itself, if it chose one. */
export function sessionInForce({ session, message }: Turn): Snapshot {
  if (!message.model || !session.row) return session;
  return { ...session.snapshot(), row: { ...session.row, turnModel: message.model } };
}

/** An expected failure as an answer. Its details, such as paths and providers, are for the owner alone. */
export function explain(error: unknown, { route }: Turn): string {
  if (!isThreadkeepError(error) || error.retryable) throw error;
  return route.ownerOnly ? error.message : 'That model is not available.';
}
