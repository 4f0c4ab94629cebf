import { ModelError, type Session } from '@threadkeep/sdk';
import { unansweredItems, withholdEntry } from '@threadkeep/transcript';

/** Takes what a model refused out of the context, where it would have every later message refused too. */
export async function withholdRefused(refusal: ModelError, session: Session): Promise<ModelError> {
  const entries = unansweredItems(session.branch).map(({ entry }) => entry);
  if (entries.length === 0) return refusal;
  await session.commit({ append: [withholdEntry(entries, '[A message is left out here, because it was declined.]')] });
  return new ModelError('refused', `${refusal.message} The message is saved, and left out of the conversation.`);
}
