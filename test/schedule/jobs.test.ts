import { replyAddress } from '@threadkeep/conventions';
import { definePlugin, ModelError } from '@threadkeep/sdk';
import { memoryStorage } from '@threadkeep/testkit';
import { describe, expect, test } from 'vitest';
import { modelServer } from '../support/cli.js';
import { promptText } from '../support/kernel.js';
import { never } from '../support/pipeline.js';
import { assistant, job } from './support.js';

const ASK = 'Shall I book the table?';
const isJob = ({ messages }) => messages.findLast(({ role }) => role === 'user').provenance !== undefined;
const event = { kind: 'systemEvent', text: 'The oven is ready.', message: undefined };

describe('what a job sent to a chat', () => {
  test.each([
    ['from a session of its own', {}, [], 1],
    ['from the same session', { sessionTarget: 'main' }, [], 1],
    ['from the same session, before a reset', { sessionTarget: 'main' }, ['/new'], 1],
    ['to someone else', { delivery: { channel: 'sms', to: 'bob' } }, [], 0],
    ['to a thread of that chat', { delivery: { channel: 'sms', to: 'ada', threadId: 5 } }, [], 0],
  ])('%s', async (_how, fields, between, times) => {
    const { ask, saveJobs, runJob, requests } = await assistant({ script: (request) => (isJob(request) ? ASK : 'ok') });
    await saveJobs(job('table', fields));
    await runJob('table');
    for (const text of [...between, 'Yes please', 'Thanks']) await ask(text);
    expect(requests.slice(1).map((request) => promptText(request).split(ASK).length - 1)).toEqual([times, times]);
  });

  test('is shown in a group as it was sent, and not if it could not be', async () => {
    const redact = definePlugin({
      name: 'redact',
      setup: (api) =>
        api.on('filterDelivery', (each) => ({ ...each, text: each.text.replace('1234', '****') }), { order: 'post' }),
    });
    const { ask, saveJobs, runJob, requests, line } = await assistant({ script: () => 'PIN 1234', extra: [redact] });
    await saveJobs(
      job('pin', { delivery: { channel: 'sms', to: 'channel:g' } }),
      job('lost', { delivery: { channel: 'fax', to: 'g' } }),
    );
    for (const id of ['pin', 'lost']) await runJob(id);
    await ask('What?', { from: { channel: 'sms', senderId: 'bob', group: { id: 'g' } } });
    expect([line.received[0].text, promptText(requests.at(-1)).match(/PIN \S+/g)]).toEqual(['PIN ****', ['PIN ****']]);
  });
});

describe('a turn that no person started', () => {
  test.each([
    ['NO_REPLY', []],
    ['**HEARTBEAT_OK**', []],
    ['heartbeat_ok, nothing new', []],
    ['All is well.\nHEARTBEAT_OK', []],
    ['It will freeze.', ['It will freeze.']],
  ])('comments between tool calls and ends with %j', async (last, sent) => {
    const script = (request) => {
      if (!isJob(request)) return 'ok';
      return request.messages.at(-1).role === 'toolResult'
        ? last
        : { text: 'Let me look.', toolCalls: [{ name: 'list', arguments: {} }] };
    };
    const { ask, saveJobs, runJob, line, requests, entries } = await assistant({ script });
    await ask('hi');
    await saveJobs(job('frost', { sessionTarget: 'main' }));
    await runJob('frost');
    await ask('again');
    expect(line.texts()).toEqual(['ok', ...sent, 'ok']);
    expect(requests.at(-1).messages).toHaveLength(sent.length > 0 ? 7 : 3);
    expect(JSON.stringify(await entries())).toContain('Let me look.');
  });

  test('a silent event that does not come again stays in the context, and so does a notice that an idle one took up', async () => {
    const { ask, saveJobs, runJob, kernel, requests } = await assistant({ script: () => 'NO_REPLY' });
    const once = { kind: 'at', at: '2030-01-01T00:00:00Z' };
    await saveJobs(
      job('once', { sessionTarget: 'main', schedule: once, payload: event }),
      job('idle', { sessionTarget: 'main' }),
    );
    await runJob('once');
    await kernel.handle({ id: 'n', text: 'A parcel came.', system: 'notice' });
    await runJob('idle');
    await ask('hi');
    expect(promptText(requests.at(-1)).match(/oven|parcel|Report/g)).toEqual(['oven', 'parcel']);
  });

  test('a lasting failure is reported once, also across a restart, and again after a recovery', async () => {
    let isPaid = false;
    const script = () =>
      isPaid ? 'Fine.' : Promise.reject(new ModelError('auth', 'HTTP 402 for account 77', { retryable: false }));
    const storage = memoryStorage();
    const before = await assistant({ script, storage });
    await before.saveJobs(
      job('a', { sessionTarget: 'main' }),
      job('quiet', { failureAlert: false }),
      job('late', { failureAlert: { after: 3 } }),
    );
    for (const id of ['a', 'a', 'quiet', 'late', 'late']) await before.runJob(id);
    await before.kernel.close();
    const { runJob, line, context } = await assistant({ script, storage, line: before.line });
    for (const id of ['a', 'late', 'late']) await runJob(id);
    expect(await context()).toEqual([]);
    for (isPaid of [true, false, false]) await runJob('a');
    const failed = (name) => expect.stringMatching(new RegExp(`^The scheduled job "${name}" failed[^7]*$`));
    expect(line.texts()).toEqual([failed('a'), failed('late'), 'Fine.', failed('a')]);
  });
});

describe('where a job’s answer goes', () => {
  const main = { sessionTarget: 'main', payload: event, delivery: undefined };
  const older = (payload) => ({ delivery: undefined, payload });
  test.each([
    ['a reminder in the main session', main, { senderId: 'ada' }],
    ['one that waits for a heartbeat', { ...main, wakeMode: 'next-heartbeat' }, { senderId: 'ada' }],
    ['no delivery', older({}), { senderId: 'ada' }],
    ['deliver, channel and to', older({ deliver: true, channel: 'sms', to: 77 }), { senderId: '77' }],
    ['provider and to', older({ provider: 'sms', to: '-100:5' }), { senderId: '-100', threadId: '5' }],
    ['deliver: false', older({ deliver: false, to: '77' }), undefined],
    [
      'no mode',
      { delivery: { to: 'sms:77', threadId: 3, accountId: 'b' } },
      { senderId: '77', threadId: '3', accountId: 'b' },
    ],
    ['mode none', { ...main, delivery: { mode: 'none' } }, undefined],
    [
      'the session that made it',
      { ...older({}), sessionTarget: 'current', sessionKey: 'sms:direct:bob' },
      { senderId: 'bob' },
    ],
  ])('%s', async (_form, fields, to) => {
    const { ask, saveJobs, runJob, line } = await assistant();
    await ask('hi', { senderId: 'bob' });
    await saveJobs(job('j', fields));
    await runJob('j');
    expect(line.received.slice(1)).toMatchObject(to ? [{ text: 'ok', to: { channel: 'sms', ...to } }] : []);
  });

  test.each(['tg:-100:7', 'telegram:group:-100:topic:7', '-100:topic:7'])('Telegram’s %s', (to) => {
    expect(replyAddress('telegram', to)).toEqual({ channel: 'telegram', senderId: '-100', threadId: '7' });
  });

  test('unasked, a job does not write to a stranger who shares the main session', async () => {
    const { ask, saveJobs, runJob, line } = await assistant({ config: { session: { dmScope: 'main' } } });
    await ask('hi', { senderId: 'bob' });
    await saveJobs(job('j', { delivery: undefined }));
    await runJob('j');
    expect([line.texts('bob'), line.texts('ada')]).toEqual([['ok'], ['ok']]);
  });
});

describe('a job’s fields', () => {
  test('a one-off that times out is tried again, reported once when it gives up, and kept', async () => {
    const config = { cron: { retry: { maxAttempts: 1, backoffMs: [0] } } };
    const { saveJobs, jobsAre, line, requests, clock } = await assistant({ script: never, config });
    const schedule = { atMs: clock.now() - 1 };
    await saveJobs(
      job('slow', { id: undefined, jobId: 'slow', schedule, deleteAfterRun: true, payload: { timeoutSeconds: 0.05 } }),
    );
    await jobsAre([{ enabled: false, state: { lastError: 'The turn timed out after 0.05 s.', consecutiveErrors: 2 } }]);
    expect([requests.length, line.texts()]).toEqual([2, [expect.stringContaining('"slow" failed')]]);
  });

  test.each([
    [{ fallbacks: ['nobody/has-it', 'local/spare'] }, ['spare']],
    [{}, ['second']],
    [{ fallbacks: [] }, []],
  ])('with a model that fails and %j, it falls back to %j', async (fields, fallbacks) => {
    const server = await modelServer({
      respond: ({ model }) => (model === 'own' ? { status: 402, body: 'no credit' } : 'ok'),
    });
    const list = ['first', 'second', 'own', 'spare'].map((id) => ({ id, contextWindow: 32_000 }));
    const config = {
      models: { providers: { local: { ...server.providerConfig, models: list } } },
      agents: { defaults: { model: { primary: 'local/first', fallbacks: ['local/second'] } } },
    };
    const { saveJobs, runJob } = await assistant({ script: null, config });
    await saveJobs(job('j', { payload: { model: 'local/own', ...fields } }));
    await runJob('j');
    expect(server.requests.map(({ body }) => body.model)).toEqual(['own', ...fallbacks]);
  });

  test('what cannot be run faithfully does not run, and doctor names that and each field that is ignored', async () => {
    const { saveJobs, call } = await assistant();
    await saveJobs(
      job('gated', { trigger: { script: 'x' } }),
      job('shell', { enabled: false, payload: { kind: 'command' } }),
      job('posted', { delivery: { mode: 'webhook', to: 'https://example.com' } }),
      job('paced', { pacing: { min: '5m' }, schedule: { expr: '0 * * * *', staggerMs: 9 }, payload: { novel: 1 } }),
      job('faxed', { delivery: { channel: 'fax', to: '1' } }),
      job('plain', {
        description: 'd',
        state: {},
        scheduledToolPolicy: { mode: 'trusted' },
        schedule: { at: '2030-01-01T09:00' },
      }),
    );
    expect((await call('cron.check')).findings.map(({ level, message }) => `${level} ${message}`)).toEqual([
      expect.stringMatching(/^error.*"gated".*script/),
      expect.stringMatching(/^warning.*"shell".*command/),
      expect.stringMatching(/^error.*"posted".*webhook/),
      expect.stringMatching(/"paced".*: pacing, schedule.staggerMs, payload.novel\.$/),
      expect.stringMatching(/"faxed".*no channel "fax"/),
    ]);
    await expect(call('cron.run', { id: 'gated' })).rejects.toThrow('script');
    expect((await call('cron.list')).jobs.at(-1).schedule.at).toBe('2030-01-01T09:00Z');
  });
});
