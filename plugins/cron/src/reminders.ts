import { type Host, type HookResult, type IdentifiedMessage, type PluginApi, type Turn } from '@threadkeep/sdk';
import { replyAddress } from '@threadkeep/util';
import type { Job } from './job.js';
import type { JobBook } from './jobs.js';

const CUSTOM_TYPE = 'threadkeep.reminder';
const ID_PREFIX = 'reminder:';

export const reminderText = ({ payload }: Job): string =>
  payload.kind === 'systemEvent' ? payload.text : payload.message;

export async function remindersOf(book: JobBook, key: string): Promise<Job[]> {
  return (await book.read()).jobs.filter(({ reminder, sessionKey }) => reminder && sessionKey === key);
}

/** It goes where it was asked for. One that came from no channel goes where its session last was, if anywhere. */
export async function reminderMessage(host: Host, job: Job, run: string): Promise<IdentifiedMessage> {
  const { id, sessionKey = 'main', reminder } = job;
  const row = await host.use('storage').get(sessionKey);
  // In a session that others share, the last sender need not be the one who asked.
  const replyTo = reminder?.from ?? (row?.shared ? undefined : replyAddress('last', undefined, row));
  return { id: `${ID_PREFIX}${id}:${run}`, system: 'cron', sessionKey, replyTo, text: reminderText(job) };
}

/** A reminder is sent word for word. A model could be down, stay silent, or take the text for an order. */
async function remind({ id, message, session }: Turn): Promise<HookResult<'beforeTurn'> | undefined> {
  if (message.system !== 'cron' || !message.id?.startsWith(ID_PREFIX)) return undefined;
  const isStored = session.branch.some((entry) => entry.turnId === id && entry.type === 'custom_message');
  const content = `Reminder, sent to this chat as it was asked for: ${message.text}`;
  if (!isStored)
    await session.commit({ append: [{ type: 'custom_message', customType: CUSTOM_TYPE, content, display: true }] });
  return { answer: `Reminder: ${message.text}` };
}

export function tapReminders(api: PluginApi, book: JobBook): void {
  api.on('beforeTurn', remind, { order: 'pre' });
  api.on('exportSession', async ({ route, add }) => add('reminders', await remindersOf(book, route.key)));
  api.on('eraseSession', async ({ route }) => {
    for (const { id } of await remindersOf(book, route.key)) await book.remove(id);
  });
}
