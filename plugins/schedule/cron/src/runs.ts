import {
  type Host,
  parseKey,
  type SessionChange,
  type SessionEvent,
  type Turn,
  type TurnOutcome,
} from '@threadkeep/sdk';
import { excerpt, textOf } from '@threadkeep/transcript';
import { Lanes } from '@threadkeep/util';
import type { JobBook } from './jobs.js';

const SUMMARY_CHARS = 2000;
/** A run inherits these and the user's preferences. Anything else could grant it reach or send its output astray. */
const LABELS = ['label', 'displayName'];
const CHOSEN_AUTH = ['authProfileOverride', 'authProfileOverrideSource'];

export const jobIdIn = (messageId = ''): string | undefined => /^cron:([\w.-]+):/.exec(messageId)?.[1];

/** Starts an isolated run in a new transcript, with only the safe preferences of the previous row. */
export function isolate(host: Host, change: SessionChange, { message, route, session }: Turn): SessionChange {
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
  await host
    .use('records')
    .appendLog(`cron/runs/${jobId}`, { ts, jobId, action: 'finished', status, ...run, durationMs });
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

export async function recordRun(host: Host, book: JobBook, turn: Turn, outcome: TurnOutcome): Promise<void> {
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

/** Logs a run that never started, or whose answer could not be sent after it had ended well. */
export async function recordFailure(
  host: Host,
  book: JobBook,
  event: Extract<SessionEvent, { type: 'deadLetter' }>,
): Promise<void> {
  const { messageId: runId, sessionKey, reason: error } = event;
  const jobId = jobIdIn(runId);
  if (jobId)
    await logging.run(jobId, () => logRun(host, book, jobId, { runId, sessionKey, error, runAtMs: host.clock.now() }));
}
