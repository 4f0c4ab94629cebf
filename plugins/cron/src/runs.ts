import type { Host, IdentifiedMessage, SessionChange, Turn, TurnOutcome } from '@threadkeep/sdk';
import { excerpt, textOf } from '@threadkeep/transcript';
import { replyAddress } from '@threadkeep/util';
import type { Job, JobBook } from './jobs.js';

const SUMMARY_CHARS = 2000;
/** All that a run inherits from the one before. Anything else could grant it reach or send its output astray. */
const SAFE_FIELDS = ['thinkingLevel', 'fastMode', 'verboseLevel', 'reasoningLevel', 'label', 'displayName'];
const CHOSEN_MODEL = ['providerOverride', 'modelOverride', 'modelOverrideSource'];
const CHOSEN_AUTH = ['authProfileOverride', 'authProfileOverrideSource'];

/** The message for one run. Its id makes a time that two gateways both see, or that a restart sees again, fire once. */
export async function messageFor(host: Host, job: Job, run: string): Promise<IdentifiedMessage> {
  const { id, agentId, payload, sessionTarget, wakeMode, delivery } = job;
  const main = await host.use('storage').get((await host.route({ text: '', agentId })).key);
  const sessionKey =
    sessionTarget === 'main'
      ? 'main'
      : sessionTarget.startsWith('session:')
        ? sessionTarget.slice('session:'.length)
        : `cron:${id}`;
  // With nowhere to announce, the job still runs, and its delivery fails with a reason.
  const replyTo =
    delivery.mode === 'announce'
      ? (replyAddress(delivery.channel, delivery.to, main) ?? { channel: 'last', senderId: '' })
      : undefined;
  const common = { id: `cron:${id}:${run}`, agentId, sessionKey, replyTo };
  if (payload.kind === 'agentTurn')
    return { ...common, system: 'cron', text: payload.message, model: payload.model, thinkingLevel: payload.thinking };
  return { ...common, system: wakeMode === 'now' ? 'cron' : 'notice', text: payload.text };
}

/** Starts an isolated run in a new transcript, with only the safe preferences of the previous row. */
export function isolate(change: SessionChange, { message, route, session }: Turn, now: number): SessionChange {
  const { row } = session;
  if (message.system !== 'cron' || !/^agent:[^:]+:cron:/.test(route.key) || !row) return change;
  const kept = [
    ...SAFE_FIELDS,
    ...(row.modelOverrideSource === 'auto' ? [] : CHOSEN_MODEL),
    ...(row.authProfileOverrideSource === 'auto' ? [] : CHOSEN_AUTH),
  ];
  const dropped = Object.keys(row)
    .filter((field) => !kept.includes(field))
    .map((field) => [field, null]);
  return { rotate: { previous: 'archive' }, patch: { ...Object.fromEntries(dropped), sessionStartedAt: now } };
}

/** Writes a finished run to its job's log and state, in OpenClaw's fields. */
export async function recordRun(
  host: Host,
  book: JobBook,
  { message, route, session }: Turn,
  outcome: TurnOutcome,
  runAtMs: number,
): Promise<void> {
  const jobId = /^cron:([\w.-]+):/.exec(message.id ?? '')?.[1];
  if (!jobId || message.system !== 'cron') return;
  const ts = host.clock.now();
  const status = outcome.status === 'answered' && !outcome.deliveryError ? 'ok' : 'error';
  const error = outcome.status === 'aborted' ? 'cancelled' : (outcome.error?.message ?? outcome.deliveryError);
  const answer = outcome.messages.findLast((each) => each.role === 'assistant');
  const { sessionId, inputTokens, outputTokens, model, modelProvider: provider } = session.row ?? {};
  await host.use('storage').appendLog(`cron/runs/${jobId}`, {
    ts,
    jobId,
    action: 'finished',
    status,
    error,
    summary: answer && excerpt(textOf(answer), SUMMARY_CHARS),
    sessionId,
    sessionKey: route.key,
    runId: message.id,
    runAtMs,
    durationMs: ts - runAtMs,
    model,
    provider,
    usage: { input_tokens: inputTokens, output_tokens: outputTokens },
  });
  await book.note(jobId, {
    lastRunAtMs: runAtMs,
    lastRunStatus: status,
    lastStatus: status,
    lastError: error,
    lastDurationMs: ts - runAtMs,
  });
}
