// What surrounds a job's turn: its transcript, its line in the run log, the news of its failure, and its erasure.
import { type Host, parseKey, type SessionChange, type Turn, type TurnOutcome } from '@threadkeep/sdk';
import { excerpt, failureOf, textOf } from '@threadkeep/transcript';
import { Lanes } from '@threadkeep/util';
import type { Job } from './job.js';
import { type JobBook, type JobState, RUNS } from './jobs.js';
import type { CronApi } from './settings.js';

const SUMMARY_CHARS = 2000;
/** A run inherits these and the user's preferences. Anything else could grant it reach or send its output astray. */
const LABELS = ['label', 'displayName'];
const CHOSEN_AUTH = ['authProfileOverride', 'authProfileOverrideSource'];

const jobIdIn = (messageId = ''): string | undefined => /^cron:([\w.-]+):/.exec(messageId)?.[1];

/** Starts an isolated run in a new transcript, with only the safe preferences of the previous row. */
function isolate(host: Host, change: SessionChange, { message, route, session }: Turn): SessionChange {
  const { row } = session;
  if (message.system !== 'cron' || parseKey(route.key).automation !== 'cron' || !row) return change;
  const chosenAuth = row.authProfileOverrideSource === 'auto' ? [] : CHOSEN_AUTH;
  // Notices that were acknowledged must still reach the model.
  const kept = [...host.fieldsOf(row, 'preference'), ...LABELS, ...chosenAuth, 'queuedNotices'];
  const dropped = Object.keys(row)
    .filter((field) => !kept.includes(field))
    .map((field) => [field, null]);
  return {
    rotate: { previous: 'archive' },
    patch: { ...Object.fromEntries(dropped), sessionStartedAt: host.clock.now() },
  };
}

/** The end of a run, in the fields of OpenClaw's run log. */
interface RunEnd extends Record<string, unknown> {
  runId?: string;
  runAtMs: number;
  error?: string;
  errorCode?: string;
}

/** Writes a run to its job's log and state. A turn that is taken up after a crash may end twice, and is logged once. */
async function logRun(host: Host, book: JobBook, jobId: string, run: RunEnd): Promise<void> {
  const { runId, runAtMs, error, errorCode } = run;
  const last = (await book.states())[jobId]?.state;
  if (last && last.lastRunId === runId && last.lastError === error) return;
  const ts = host.clock.now();
  const status = error === undefined ? 'ok' : 'error';
  const durationMs = ts - runAtMs;
  await host.use('records').appendLog(RUNS + jobId, { ts, jobId, action: 'finished', status, ...run, durationMs });
  await book.note(jobId, {
    lastRunId: runId,
    lastRunAtMs: runAtMs,
    lastRunStatus: status,
    lastStatus: status,
    lastError: error,
    lastErrorCode: errorCode,
    consecutiveErrors: error === undefined ? 0 : (last?.consecutiveErrors ?? 0) + 1,
    lastDurationMs: durationMs,
  });
}

/** One job's ends are logged in order, so that a failed delivery has the last word. */
const logging = new Lanes();

async function recordRun(host: Host, book: JobBook, turn: Turn, outcome: TurnOutcome): Promise<void> {
  const { message, route, session, startedAt } = turn;
  const jobId = jobIdIn(message.id);
  if (!jobId || message.system !== 'cron') return;
  const error = outcome.status === 'aborted' ? 'cancelled' : (outcome.error?.message ?? outcome.deliveryError);
  const answer = outcome.messages.findLast((each) => each.role === 'assistant');
  const { sessionId, inputTokens, outputTokens, model, modelProvider: provider } = session.row ?? {};
  const run = {
    error,
    errorCode: outcome.error?.code,
    summary: answer && excerpt(textOf(answer), SUMMARY_CHARS),
    sessionId,
    sessionKey: route.key,
    runId: message.id,
    runAtMs: startedAt,
    model,
    provider,
    usage: { input_tokens: inputTokens, output_tokens: outputTokens },
  };
  await logging.run(jobId, () => logRun(host, book, jobId, run));
}

/**
 * The wait before a failed run is tried again; undefined if it is not. The inbox has already waited out whatever
 * passes by itself, and a recurring job has its next time.
 */
export function retryWait(
  job: Job,
  { lastErrorCode, retries = 0 }: JobState['state'],
  { cron }: CronApi['config'],
): number | undefined {
  const { maxAttempts, backoffMs, retryOn = ['timeout'] } = cron.retry;
  const isWorthIt = job.schedule.kind === 'at' && lastErrorCode === 'TURN_TIMED_OUT' && retryOn.includes('timeout');
  return isWorthIt && retries < maxAttempts ? (backoffMs[retries] ?? backoffMs.at(-1)) : undefined;
}

type Run = { sessionKey?: unknown; runId?: unknown } | null;

/** OpenClaw logs an isolated run under a key of its own, below its job's. */
function isRunIn(key: string, record: unknown): boolean {
  const sessionKey = (record as Run)?.sessionKey;
  return typeof sessionKey === 'string' && sessionKey.replace(/(:cron:[^:]+):run:.*/, '$1') === key;
}

/** The logged runs that took place in a session, by job. They quote its answers and errors. */
async function runsIn(host: Host, key: string): Promise<Map<string, Run[]>> {
  const records = host.use('records');
  const found = new Map<string, Run[]>();
  for (const name of (await records.names(RUNS)).logs.filter((each) => each.startsWith(RUNS))) {
    const runs = (await records.readLog(name)).filter((record) => isRunIn(key, record)) as Run[];
    if (runs.length > 0) found.set(name.slice(RUNS.length), runs);
  }
  return found;
}

export function tapRuns(api: CronApi, book: JobBook): void {
  const { config } = api;
  api.on('openSession', (change, turn) => isolate(api, change, turn), { order: 'post' });
  api.on('afterTurn', (turn, outcome) => recordRun(api, book, turn, outcome));

  // A run that never started, or whose answer could not be sent after it had ended well.
  api.on('event', async (event) => {
    if (event.type !== 'deadLetter') return;
    const { messageId: runId, sessionKey, reason: error } = event;
    const jobId = jobIdIn(runId);
    if (jobId)
      await logging.run(jobId, () => logRun(api, book, jobId, { runId, sessionKey, error, runAtMs: api.clock.now() }));
  });

  // Whether a job's recipient hears of a failed run, and in what words. The reason may hold account details.
  api.on('filterDelivery', async (delivery, { message, session }) => {
    const jobId = delivery.kind === 'error' && message.system === 'cron' && jobIdIn(message.id);
    const job = jobId && (await book.read()).jobs.find(({ id }) => id === jobId);
    if (!job || !message.replyTo) return delivery;

    const state = (await book.states())[job.id]?.state ?? {};
    const lastErrorCode = session.branch.map(failureOf).findLast(Boolean)?.code;
    if (state.startedRunId === message.id && retryWait(job, { ...state, lastErrorCode }, config) !== undefined)
      return { withheld: 'the job will be tried again' };
    const general = config.cron.failureAlert;
    const alert = job.failureAlert ?? (general.enabled && !job.delivery?.bestEffort && general);
    const failures = (state.consecutiveErrors ?? 0) + 1;
    if (!alert || (job.schedule.kind !== 'at' && failures < (alert.after ?? general.after)))
      return { withheld: 'failureAlert' };
    const name = JSON.stringify(job.name || job.id);
    return { ...delivery, text: `The scheduled job ${name} failed. "threadkeep cron list" shows the operator why.` };
  });

  api.on('exportSession', async ({ route, add }) => add('cronRuns', Object.fromEntries(await runsIn(api, route.key))));

  api.on('eraseSession', async ({ route: { key } }) => {
    for (const [jobId, runs] of await runsIn(api, key)) {
      const last = (await book.states())[jobId]?.state;
      if (last?.lastError !== undefined && runs.some((run) => run?.runId === last.lastRunId))
        await book.note(jobId, { lastError: undefined });
      await api.use('records').removeFromLog(RUNS + jobId, (record) => isRunIn(key, record));
    }
  });
}
