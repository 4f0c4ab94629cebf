import type { HookResult, Turn } from '@threadkeep/sdk';
import { excerpt } from '@threadkeep/transcript';

/** Notices wait in the row, which must stay small. Past the limit, the oldest go. */
const MAX_NOTICES = 20;
const MAX_NOTICE_CHARS = 2000;

/** Queues a notice, or moves the queued ones into the context of a turn that is about to run. */
export async function passNotices({ session, message, text }: Turn): Promise<HookResult<'beforeTurn'> | undefined> {
  const queued = Array.isArray(session.row?.queuedNotices) ? (session.row.queuedNotices as string[]) : [];
  if (message.system === 'notice') {
    await session.commit({
      patch: { queuedNotices: [...queued, excerpt(text, MAX_NOTICE_CHARS)].slice(-MAX_NOTICES) },
    });
    return {};
  }
  if (queued.length === 0) return undefined;
  const content = queued.map((notice) => `System notice: ${notice}`).join('\n');
  await session.commit({
    append: [{ type: 'custom_message', customType: 'threadkeep.notice', content, display: false }],
    patch: { queuedNotices: null },
  });
  return undefined;
}
