import { ownerAddress, replyAddress } from '@threadkeep/conventions';
import {
  agentIdOf,
  type IdentifiedMessage,
  modelName,
  type Origin,
  type Route,
  type SessionRow,
} from '@threadkeep/sdk';
import type { Job } from './job.js';
import { reminderMessage } from './reminders.js';
import type { CronApi } from './settings.js';

/** Without it, a model takes "The oven is ready" for news from the user, and thanks them. */
const EVENT_PREFACE =
  'A scheduled event follows. It is not from the user, who will get your answer. If it is a reminder, pass it on.';

/** An address for an answer that must be sent and has none, so that its delivery fails with a reason. */
const NOWHERE: Origin = { channel: 'last', senderId: '' };

/** Undefined for a job that has a new session for each run. */
function sharedSessionOf({ sessionTarget, sessionKey }: Job): string | undefined {
  if (sessionTarget === 'main') return sessionKey ?? 'main';
  if (sessionTarget === 'current') return sessionKey;
  return sessionTarget.startsWith('session:') ? sessionTarget.slice('session:'.length) : undefined;
}

/** OpenClaw keeps the list in the payload, where it also writes ["*"] for a job that has none. */
function toolsOf({ payload, toolsAllow }: Job): string[] | undefined {
  const [first, second] = [payload.toolsAllow, toolsAllow].filter((list) => list && !list.includes('*'));
  return first?.filter((name) => second?.includes(name) ?? true);
}

/** @param conversation The session that the job runs in or was made in. */
async function addressOf(api: CronApi, { delivery, agentId }: Job, conversation?: string): Promise<Origin | undefined> {
  const { mode, channel = 'last', to, threadId, accountId } = delivery ?? {};
  if (mode === 'none') return undefined;
  const channels = [...api.registered('channels').keys()];
  const named = channel === 'last' ? (channels.find((each) => to?.startsWith(`${each}:`)) ?? channel) : channel;
  const rowOf = async (key: string): Promise<SessionRow | undefined> =>
    api.use('storage').get((await api.resolve(key, agentId)).key);
  const main = await rowOf('main');
  // Unasked, a job writes to others only from a session that they are in.
  const rows = [
    conversation === undefined ? undefined : await rowOf(conversation),
    delivery || !main?.shared ? main : undefined,
  ];
  const owner = to === undefined ? ownerAddress(api, api.config['commands.ownerAllowFrom']) : undefined;
  const address =
    rows.map((row) => replyAddress(named, to, row)).find(Boolean) ??
    (['last', owner?.channel].includes(named) ? owner : undefined);
  if (!address) return delivery && NOWHERE;
  return { ...address, ...(threadId && { threadId }), ...(accountId && { accountId }) };
}

/** Failing to work them out must not stop a job whose own model is sound. */
async function agentFallbacks(api: CronApi, { key }: Route): Promise<string[] | undefined> {
  const models = api.find('models');
  const chain = await models?.chain(agentIdOf(key)).catch(() => undefined);
  return chain?.slice(1).map(modelName);
}

/** The message for one run of a job. Its id makes a time that two gateways both see, or that a restart sees again, fire once. */
export async function messageFor(api: CronApi, job: Job, run: string): Promise<IdentifiedMessage> {
  if (job.reminder) return reminderMessage(api, job, run);
  const { id, agentId, payload } = job;
  const shared = sharedSessionOf(job);
  const route = await api.resolve(shared ?? `cron:${id}`, agentId);
  // In a session that it did not start, a job is trusted only as far as those who have written there.
  const isGuest = shared !== undefined && shared !== 'main' && (await api.use('storage').get(route.key));
  const replyTo = await addressOf(api, job, shared ?? job.sessionKey);
  const toolsAllow = toolsOf(job);
  const common = {
    id: `cron:${id}:${run}`,
    agentId,
    sessionKey: shared ?? `cron:${id}`,
    replyTo,
    toolsAllow,
    owner: isGuest ? undefined : true,
  };
  // A later turn takes a notice up. It would not have the job's limits or address, and may be days away.
  const canWait = job.wakeMode === 'next-heartbeat' && !toolsAllow && !replyTo;
  if (payload.kind === 'systemEvent' && canWait) return { ...common, system: 'notice', text: payload.text };
  const preface = replyTo ? `${EVENT_PREFACE}\n\n` : '';
  return {
    ...common,
    system: 'cron',
    schedule: job.schedule.kind === 'at' ? undefined : `cron:${id}`,
    text: payload.kind === 'agentTurn' ? payload.message : preface + payload.text,
    model: payload.model,
    fallbacks: payload.fallbacks ?? (payload.model ? await agentFallbacks(api, route) : undefined),
    thinkingLevel: payload.thinking,
    timeoutSeconds: payload.timeoutSeconds || undefined,
    lightContext: payload.lightContext,
  };
}
