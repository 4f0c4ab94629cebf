import {
  type Host,
  type IdentifiedMessage,
  parseKey,
  type SessionChange,
  type SessionEvent,
  type Turn,
  type TurnOutcome,
} from '@threadkeep/sdk';
import { excerpt, textOf } from '@threadkeep/transcript';
import { Lanes, replyAddress } from '@threadkeep/util';
import type { Job, JobBook } from './jobs.js';

const SUMMARY_CHARS = 2000;
/** A run inherits these and the user's preferences. Anything else could grant it reach or send its output astray. */
const LABELS = ['label', 'displayName'];
const CHOSEN_AUTH = ['authProfileOverride', 'authProfileOverrideSource'];

const jobIdIn = (messageId = ''): string | undefined => /^cron:([\w.-]+):/.exec(messageId)?.[1];

function sessionKeyOf({ id, sessionTarget }: Job): string {
  if (sessionTarget === 'main') return 'main';
  return sessionTarget.startsWith('session:') ? sessionTarget.slice('session:'.length) : `cron:${id}`;
}

/** The message for one run. Its id makes a time that two gateways both see, or that a restart sees again, fire once. */
export async function messageFor(host: Host, job: Job, run: string): Promise<IdentifiedMessage> {
  const { id, agentId, payload, wakeMode, delivery } = job;
  const main = await host.use('storage').get((await host.resolve(undefined, agentId)).key);
  const sessionKey = sessionKeyOf(job);
  // With nowhere to announce, the job still runs, and its delivery fails with a reason.
  const replyTo =
    delivery.mode === 'announce'
      ? (replyAddress(delivery.channel, delivery.to, main) ?? { channel: 'last', senderId: '' })
      : undefined;
  // OpenClaw keeps the list in the payload, where it also writes ["*"] for a job that has none.
  const [first, second] = [payload.toolsAllow, job.toolsAllow].filter((list) => list && !list.includes('*'));
  const toolsAllow = first?.filter((name) => second?.includes(name) ?? true);
  // In a session that it did not start, a job is trusted only as far as those who have written there.
  const isGuest =
    job.sessionTarget.startsWith('session:') &&
    (await host.use('storage').get((await host.resolve(sessionKey, agentId)).key));
  const common = {
    id: `cron:${id}:${run}`,
    agentId,
    sessionKey,
    replyTo,
    toolsAllow,
    owner: isGuest ? undefined : true,
  };
  if (payload.kind === 'agentTurn')
    return { ...common, system: 'cron', text: payload.message, model: payload.model, thinkingLevel: payload.thinking };
  // A notice is taken up by a later turn, which would not have the job's limits.
  return { ...common, system: wakeMode === 'now' || toolsAllow ? 'cron' : 'notice', text: payload.text };
}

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
}

/** Writes a run to its job's log and state. A turn that is taken up after a crash may end twice, and is logged once. */
async function logRun(host: Host, book: JobBook, jobId: string, run: RunEnd): Promise<void> {
  const { runId, runAtMs, error } = run;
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
