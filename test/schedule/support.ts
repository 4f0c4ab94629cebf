import { manualClock } from '@threadkeep/testkit';
import { textOf } from '@threadkeep/transcript';
import { expect } from 'vitest';
import { until } from '../support/kernel.js';
import { servePipeline } from '../support/pipeline.js';

export const MINUTE = 60_000;
export const OWNER = { commands: { ownerAllowFrom: ['sms:ada'] } };

/** A model that calls a tool when told `call <name> <json>`, and then repeats the result. */
export function caller({ messages }) {
  const last = messages.at(-1);
  if (last.role === 'toolResult') return textOf(last);
  const [, name, json] = /call (\w+) (\{.*)$/.exec(textOf(last)) ?? [];
  return name ? { toolCalls: [{ name, arguments: JSON.parse(json) }] } : 'ok';
}

/** A serving gateway whose owner is Ada, at noon UTC on Tuesday, 5 January 2027. */
export async function assistant({ config, ...options } = {}) {
  const clock = manualClock('2027-01-05T12:00:00Z');
  const app = await servePipeline({ script: caller, clock, config: { ...OWNER, ...config }, ...options });
  let count = 0;
  /** Resolves with the answer, once it has been sent. */
  async function ask(text, rest) {
    const { replies } = await (await app.accept(text, { id: `m${++count}${app.stateDir}`, ...rest })).result;
    await app.kernel.idle();
    return replies.at(-1);
  }
  const saveJobs = (...jobs) => app.kernel.use('records').updateDocument('cron/jobs', () => ({ version: 1, jobs }));
  /** Runs a job through the inbox, as the scheduler does. */
  async function runJob(id) {
    await app.call('cron.run', { id });
    await app.drained();
    await app.kernel.idle();
  }
  const jobsAre = (expected) => until(async () => expect((await app.call('cron.list')).jobs).toMatchObject(expected));
  return { ...app, ask, saveJobs, runJob, jobsAre };
}

/** An hourly job in `jobs.json` that announces to Ada. */
export const job = (id, { payload, ...rest } = {}) => ({
  id,
  name: id,
  schedule: { kind: 'every', everyMs: 60 * MINUTE },
  sessionTarget: 'isolated',
  payload: { kind: 'agentTurn', message: 'Report.', ...payload },
  delivery: { mode: 'announce', channel: 'sms', to: 'ada' },
  ...rest,
});
