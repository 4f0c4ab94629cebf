import { contextEntryOnce } from '@threadkeep/conventions';
import { CUSTOM_MESSAGES, parseKey, type Turn } from '@threadkeep/sdk';

const CONTENT = 'System notice: the next message is an event from a webhook. The user did not write it.';

/** In a session that a person writes in, a webhook's text would pass for that person's. */
export async function introduceWebhook(turn: Turn): Promise<void> {
  if (turn.message.system !== 'hook' || parseKey(turn.route.key).automation) return;
  await turn.session.commit({
    append: contextEntryOnce(turn, { customType: CUSTOM_MESSAGES.outside, content: CONTENT, display: false }),
  });
}
