import { randomUUID } from 'node:crypto';
import { defineTool, type Host, type Origin, parseKey, type Tool, type ToolContext, z } from '@threadkeep/sdk';
import { localTime } from '@threadkeep/util';
import { identityOf, type Job, nextRun } from './job.js';
import type { JobBook } from './jobs.js';
import { scheduleFor } from './reminder-time.js';
import { remindersOf, reminderText } from './reminders.js';

const LIMITS = { chars: 1000, perSession: 25, inAll: 5000 };
/** A model may make one call twice, a moment apart. */
const SAME_TIME_MS = 20_000;
const SHOWN_ID_CHARS = 8;

const parameters = z.object({
  action: z.enum(['set', 'list', 'cancel']),
  text: z.string().trim().max(LIMITS.chars).optional().describe('Sent word for word'),
  when: z
    .string()
    .trim()
    .max(100)
    .optional()
    .describe('A wait (10m, 2h, 3d), a local time (YYYY-MM-DD HH:MM), or a cron expression to repeat'),
  id: z.string().optional().describe('To cancel'),
});

/** The chat, without the message that was written there. */
function addressOf({ channel, senderId, accountId, group, threadId }: Origin): Origin {
  return { channel, senderId, accountId, group: group && { id: group.id, type: group.type }, threadId };
}

/** What the tool does. It reaches only the reminders of the conversation that calls it. */
class Reminders {
  constructor(
    private readonly host: Host,
    private readonly book: JobBook,
    private readonly timeZone: string | undefined,
  ) {}

  async set(text: string, when: string, { route, sender }: ToolContext): Promise<string> {
    const now = this.host.clock.now();
    const job: Job = {
      id: randomUUID(),
      name: 'reminder',
      enabled: true,
      createdAtMs: now,
      deleteAfterRun: true,
      schedule: scheduleFor(when, now, this.timeZone),
      sessionTarget: 'current',
      sessionKey: route.key,
      wakeMode: 'now',
      payload: { kind: 'systemEvent', text },
      reminder: { from: sender && addressOf(sender) },
    };
    const nextRunAtMs = nextRun(job, now) ?? now;
    const twin = (await remindersOf(this.book, route.key)).find(
      (other) =>
        reminderText(other) === text &&
        other.schedule.expr === job.schedule.expr &&
        other.reminder?.from?.senderId === sender?.senderId &&
        Math.abs((nextRun(other, now) ?? 0) - nextRunAtMs) < SAME_TIME_MS,
    );
    if (twin) return `Already set: ${this.#describe(twin)}`;

    await this.book.change((jobs) => {
      const reminders = jobs.filter((each) => each?.reminder);
      if (reminders.filter((each) => each?.sessionKey === route.key).length >= LIMITS.perSession)
        throw new Error(`This conversation already has ${LIMITS.perSession} reminders, the limit. Cancel one first.`);
      if (reminders.length >= LIMITS.inAll) throw new Error('No more reminders can be set for now.');
      return [...jobs, job];
    });
    await this.book.note(job.id, { nextRunAtMs }, identityOf(job));
    return `Set: ${this.#describe(job)}`;
  }

  async list({ route }: ToolContext): Promise<string> {
    return (await remindersOf(this.book, route.key)).map((job) => this.#describe(job)).join('\n') || 'There are none.';
  }

  async cancel(id: string, { route, sender }: ToolContext): Promise<string> {
    const job = (await remindersOf(this.book, route.key)).find((each) => each.id.slice(0, SHOWN_ID_CHARS) === id);
    if (!job) throw new Error('This conversation has no such reminder. "list" shows their ids.');
    if (sender?.group && !route.owner && job.reminder?.from?.senderId !== sender.senderId)
      throw new Error('Someone else set that reminder. Only they or the owner can cancel it.');
    await this.book.remove(job.id);
    return `Cancelled: ${this.#describe(job)}`;
  }

  #describe(job: Job): string {
    const next = localTime(nextRun(job, this.host.clock.now()) ?? 0, this.timeZone).text;
    const repeats = job.schedule.kind === 'cron' ? `, repeating (${job.schedule.expr})` : '';
    return `id ${job.id.slice(0, SHOWN_ID_CHARS)}, ${next}${repeats}: ${JSON.stringify(reminderText(job))}`;
  }
}

/** @param isScheduling Whether a gateway is known to fire jobs. */
export function reminderTool(
  host: Host,
  book: JobBook,
  timeZone: string | undefined,
  isScheduling: () => boolean,
): Tool {
  const reminders = new Reminders(host, book, timeZone);
  return defineTool({
    name: 'reminder',
    description: 'Set, list or cancel reminders, which are sent to this chat at their time.',
    parameters,
    offeredTo: ({ key, verbatim }) => !verbatim && !parseKey(key).automation,
    async run({ action, text, when, id }, context) {
      if (context.route.confined) throw new Error('A message from outside cannot use this conversation’s reminders.');
      if (action === 'list') return reminders.list(context);
      if (action === 'cancel') return reminders.cancel(id ?? '', context);
      if (!text || !when) throw new Error('Give "text" and "when".');
      const result = await reminders.set(text, when, context);
      return isScheduling()
        ? result
        : `${result}\nTell the user that it is sent only if "threadkeep gateway" is running.`;
    },
  });
}
