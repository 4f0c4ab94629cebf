import type { Job } from '@threadkeep/cron';
import { localTime, table, warn } from '@threadkeep/library/internal';
import { duration } from '@threadkeep/sdk';
import { type Command, InvalidArgumentError } from 'commander';
import { calling, reading } from './action.js';
import { usageError } from './flags.js';

type Listed = Job & { state: { nextRunAtMs?: number; lastRunStatus?: string; lastError?: string } };

type AddFlags = Partial<
  Record<
    'name' | 'cron' | 'tz' | 'at' | 'message' | 'systemEvent' | 'session' | 'agent' | 'model' | 'channel' | 'to',
    string
  >
> & {
  every?: number;
  timeout?: number;
  announce?: boolean;
  deliver?: boolean;
};

function milliseconds(text: string): number {
  const { data } = duration('m').safeParse(text);
  if (data === undefined) throw new InvalidArgumentError('Give a time such as 90s, 15m or 1d.');
  return data;
}

function scheduleOf({ cron, tz, every, at }: AddFlags): object {
  if ([cron, every, at].filter((flag) => flag !== undefined).length !== 1)
    throw usageError('Give one of --cron, --every and --at.');
  if (tz !== undefined && cron === undefined)
    throw usageError('--tz goes with --cron. With --at, give the offset, as in 2027-01-05T09:00+09:00.');
  if (at === undefined)
    return cron === undefined ? { kind: 'every', everyMs: every } : { kind: 'cron', expr: cron, tz };
  const time = new Date(
    /^\d{4}-/.test(at) ? at : Date.now() + (duration('m').safeParse(at.replace('+', '')).data ?? Number.NaN),
  );
  if (Number.isNaN(time.getTime()))
    throw usageError('--at takes a time such as 2027-01-05T09:00, or a wait such as 20m.');
  return { kind: 'at', at: time.toISOString() };
}

function jobOf(flags: AddFlags): object {
  const { name, message, systemEvent, model, channel, to } = flags;
  const session = flags.session ?? (message === undefined ? 'main' : 'isolated');
  if ((message === undefined) === (systemEvent === undefined))
    throw usageError('Give either --message or --system-event.');
  const isAnnounced = flags.announce || channel !== undefined || to !== undefined;
  if (isAnnounced && flags.deliver === false)
    throw usageError('--no-deliver does not go with --announce, --channel or --to.');
  const turn = { model, timeoutSeconds: flags.timeout && flags.timeout / 1000 };
  // An event with no `delivery` is sent if there is anywhere to send it.
  const isUnsent = flags.deliver === false || message !== undefined;
  return {
    name,
    agentId: flags.agent,
    schedule: scheduleOf(flags),
    sessionTarget: /^(main|isolated|session:.*)$/.test(session) ? session : `session:${session}`,
    payload:
      message === undefined
        ? { kind: 'systemEvent', text: systemEvent, ...turn }
        : { kind: 'agentTurn', message, ...turn },
    delivery: isAnnounced ? { mode: 'announce', channel, to } : isUnsent ? { mode: 'none' } : undefined,
  };
}

function describeSchedule(schedule: Job['schedule']): string {
  if (schedule.kind === 'cron') return schedule.expr;
  return schedule.kind === 'at' ? `at ${schedule.at}` : `every ${schedule.everyMs / 1000} s`;
}

function line({ id, name, enabled, disabledReason, schedule, sessionTarget, sessionKey, state }: Listed): string[] {
  return [
    id,
    name,
    describeSchedule(schedule),
    (sessionTarget === 'current' && sessionKey) || sessionTarget,
    enabled ? localTime(state.nextRunAtMs) : 'disabled',
    (!enabled && disabledReason) || [state.lastRunStatus, state.lastError].filter(Boolean).join(': '),
  ];
}

export function addCron(program: Command): void {
  const cron = program.command('cron').description('work with scheduled jobs, which a running gateway fires');
  const aboutJob = (name: string, description: string): Command =>
    cron.command(name).description(description).argument('<job>', 'its id, the start of it, or its name');
  calling<Listed>(
    cron
      .command('add')
      .description('add a job')
      .option('--name <text>', 'its name')
      .option('--cron <expression>', 'when it runs, such as "0 9 * * 1-5"')
      .option('--tz <zone>', 'the time zone of --cron')
      .option('--every <time>', 'or the time between runs, such as 15m', milliseconds)
      .option('--at <time>', 'or its one run: a date and time, or a wait such as 20m')
      .option('--message <text>', 'what the agent is told, by default in a new session each time')
      .option('--system-event <text>', 'or what the main session is told')
      .option('--session <target>', '"isolated", "main" or a session key')
      .option('--agent <id>', 'the agent')
      .option('--model <provider/id>', 'the model')
      .option('--timeout <time>', 'how long a run may take, such as 90s', milliseconds)
      .option('--no-deliver', 'only store the answer, as is the default with --message')
      .option('--announce', 'send the answer where the main session last spoke')
      .option('--channel <name>', 'or on this channel')
      .option('--to <id>', 'to this recipient; a topic is <chat>:topic:<id>'),
    'cron.add',
    (_args, flags) => jobOf(flags as AddFlags),
    ({ id, state }) => `Added ${id}. Next run: ${localTime(state.nextRunAtMs) || 'never'}.`,
  );
  reading<{ jobs: Listed[]; problems: string[] }>(
    cron.command('list').description('list the jobs'),
    'cron.list',
    () => ({}),
    ({ jobs, problems }) => {
      problems.forEach(warn);
      return jobs.length > 0
        ? table([['Job', 'Name', 'Schedule', 'Session', 'Next', 'Last'], ...jobs.map(line)])
        : 'No jobs.';
    },
  );
  calling<{ replies: string[] }>(
    aboutJob('run', 'run a job now'),
    'cron.run',
    ([id]) => ({ id, wait: true }),
    ({ replies }) => replies.join('\n\n') || 'The job ran, and said nothing.',
  );
  calling<{ id: string; name?: string }>(
    aboutJob('rm', 'remove a job'),
    'cron.remove',
    ([id]) => ({ id }),
    ({ id, name }) => `Removed ${id}${name ? ` (${name})` : ''}.`,
  );
}
