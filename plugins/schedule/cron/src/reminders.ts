import { contextEntryOnce, replyAddress } from '@threadkeep/conventions';
import {
  CUSTOM_MESSAGES,
  type HookResult,
  type Host,
  type IdentifiedMessage,
  type InboundMessage,
  type PluginApi,
  type Turn,
} from '@threadkeep/sdk';
import type { Job } from './job.js';
import type { JobBook } from './jobs.js';

/** How the ids of the two messages start. */
const REMINDER = 'reminder:';
const COPY = 'copy-of-';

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
  return { id: `${REMINDER}${id}:${run}`, system: 'cron', sessionKey, replyTo, text: reminderText(job) };
}

const isMessageOf = (prefix: string, { system, id }: InboundMessage): boolean =>
  system === 'cron' && !!id?.startsWith(prefix);

/** A reminder is sent word for word. A model could be down, stay silent, or take the text for an order. */
async function send(host: Host, { message: { id = '', text }, route }: Turn): Promise<HookResult<'beforeTurn'>> {
  await host.use('inbox').accept({ id: COPY + id, system: 'cron', sessionKey: route.key, text });
  return { answer: `Reminder: ${text}` };
}

/** The conversation gets its copy in turn, and so before the person's answer to it. */
async function storeCopy(turn: Turn): Promise<HookResult<'beforeTurn'>> {
  const content = `Reminder, sent to this chat as it was asked for: ${turn.message.text}`;
  await turn.session.commit({
    append: contextEntryOnce(turn, { customType: CUSTOM_MESSAGES.reminder, content, display: true }),
  });
  return { answer: '' };
}

export function tapReminders(api: PluginApi, book: JobBook): void {
  // It must not wait behind a long turn, or behind a message that waits for the model.
  api.on('routeSession', (route, message) => (isMessageOf(REMINDER, message) ? { ...route, immediate: true } : route), {
    order: 'post',
  });
  api.on(
    'beforeTurn',
    (turn) => {
      if (isMessageOf(REMINDER, turn.message)) return send(api, turn);
      return isMessageOf(COPY, turn.message) ? storeCopy(turn) : undefined;
    },
    { order: 'pre' },
  );
  api.on('exportSession', async ({ route, add }) => add('reminders', await remindersOf(book, route.key)));
  api.on('eraseSession', async ({ route }) => {
    for (const { id } of await remindersOf(book, route.key)) await book.remove(id);
  });
}
