import { ThreadkeepError } from '@threadkeep/sdk';
import { textOf } from '@threadkeep/transcript';
import { describe, expect, test } from 'vitest';
import { configFor, modelServer } from '../support/cli.js';
import { filesWith } from '../support/guards.js';
import { boot, gate, plugin } from '../support/kernel.js';
import { ADA, never, servePipeline } from '../support/pipeline.js';

/** Calls `pay` for a message such as "pay 5", and then repeats the last thing that it was told. */
function script({ messages }) {
  const last = messages.at(-1).text ?? textOf(messages.at(-1));
  const [, amount] = /pay (\d+)$/.exec(last) ?? [];
  return amount
    ? { toolCalls: [{ name: 'pay', arguments: { amount: Number(amount) } }] }
    : `re ${last.split('\n').at(-1)}`;
}

function bank(taps, run = ({ amount }) => `paid ${amount}`) {
  const paid = [];
  const extra = plugin('bank', (api) => {
    api.registerTool({
      name: 'pay',
      description: 'Pay.',
      parameters: { type: 'object', properties: { amount: { type: 'number' } } },
      run: (args, context) => (paid.push(args.amount), run(args, context)),
    });
    for (const tap of taps) api.on('aroundTool', tap);
  });
  return { paid, extra: [extra] };
}

const ask = ({ name, arguments: args }) => (name === 'pay' ? { hold: `Pay ${args.amount}?` } : undefined);
const idIn = ({ replies }) => /\/deny (\w+)/.exec(replies.at(-1))[1];

test('taps change a call and its result, and the stored call stays the model’s', async () => {
  const { extra } = bank([
    (use) => void (use.arguments.amount *= 2),
    ({ run }) => ({ run: async (args) => `${await run(args)} EUR` }),
  ]);
  const app = await boot({ script, extra });
  expect((await app.say('pay 5')).replies).toEqual(['re paid 10 EUR']);
  expect((await app.context())[1].content[0].arguments).toEqual({ amount: 5 });
});

test.each([
  [
    'refuses, whatever a later one says',
    [() => ({ refuse: 'too much' }), () => ({ run: () => 'ran' })],
    'Not run: too much',
  ],
  ['refuses what another holds', [ask, () => ({ refuse: 'too much' })], 'Not run: too much'],
  ['throws', [() => Promise.reject(new Error('down'))], 'down'],
  ['returns false', [() => false], 'it must return'],
  ['misspells its verdict', [() => ({ refused: 'no' })], 'it must return'],
])('the tool does not run if a tap %s', async (_name, taps, told) => {
  const { paid, extra } = bank(taps);
  const app = await boot({ script, extra });
  expect((await app.say('pay 5')).replies).toEqual([expect.stringContaining(told)]);
  expect(paid).toEqual([]);
});

describe('a held call does not run', () => {
  const paying = (amount, id) => ({ name: 'pay', arguments: { amount }, id });

  test('under the id of an approved call that a tap has refused', async () => {
    let refuses = false;
    const { paid, extra } = bank([(use) => (refuses && use.arguments.amount === 5 ? { refuse: 'closed' } : ask(use))]);
    const reusing = (request) => {
      const { toolCallId, isError } = request.messages.at(-1);
      return isError ? { toolCalls: [paying(9999, toolCallId)] } : script(request);
    };
    const app = await boot({ script: reusing, extra });
    await app.say('pay 5');
    refuses = true;
    expect([(await app.say('/approve')).replies.at(-1), paid]).toEqual([expect.stringContaining('Pay 9999?'), []]);
  });

  test('in place of another one with its id', async () => {
    const { paid, extra } = bank([ask]);
    const app = await boot({ script: [{ toolCalls: [paying(1, 'same'), paying(9999, 'same')] }, 'ok'], extra });
    await app.say('Pay both.');
    expect([(await app.say('/approve')).replies, paid]).toEqual([[expect.stringContaining('No such call')], []]);
  });

  test('because its question is empty', async () => {
    const { paid, extra } = bank([() => ({ hold: '' })]);
    const app = await boot({ script, extra });
    expect([(await app.say('pay 5')).replies[0], paid]).toEqual([expect.stringContaining('Run pay?'), []]);
  });

  test('for the owner on another’s word', async () => {
    const { paid, extra } = bank([ask]);
    const app = await boot({ script, extra });
    await app.say('Hello', { sessionKey: 'shared', owner: false });
    await app.say('pay 6', { sessionKey: 'shared', owner: true });
    const { replies } = await app.say('/approve', { sessionKey: 'shared', owner: false });
    expect([replies, paid]).toEqual([['You may not approve this call.'], []]);
  });
});

test('a tool changes its session’s row', async () => {
  const { extra } = bank(
    [],
    async ({ amount }, { turn }) => void (await turn.session.commit({ patch: { label: `Paid ${amount}` } })),
  );
  const app = await boot({ script, extra });
  await app.say('pay 5');
  expect((await app.row()).label).toBe('Paid 5');
});

test('the recall tools of a caller’s loop pass the taps', async () => {
  const app = await boot({ without: [], extra: bank([({ name }) => ({ refuse: `no ${name}` })]).extra });
  const [tool] = app.kernel.use('ownLoop').session('s').recallTools();
  await expect(tool.run({ query: 'x' })).rejects.toThrow(`Not run: no ${tool.name}`);
});

describe('a held call', () => {
  async function holding({ run, ...options } = {}) {
    const { paid, extra } = bank([ask], run);
    const open = async (more) => {
      const app = await servePipeline({ script, extra, ...options, ...more });
      let count = 0;
      const say = async (text, rest) => (await app.accept(text, { id: `${more?.life}-${count++}`, ...rest })).result;
      return { ...app, say, paid, open };
    };
    return open();
  }

  test('frees its session, survives a restart, and runs once', async () => {
    const first = await holding({ storage: null });
    const id = idIn(await first.say('pay 5'));
    await first.line.hears([`Pay 5?\nAnswer /approve ${id} or /deny ${id}.`]);
    await first.drained();
    expect(first.requests).toHaveLength(1);
    expect(first.kernel.isBusy(ADA)).toBe(false);
    await (await first.kernel.use('storage').acquire(ADA)).release();
    await first.kernel.close();

    const app = await first.open({ stateDir: first.stateDir, life: 2 });
    expect((await app.say('Still there?')).replies).toEqual(['re Still there?']);
    expect(app.paid).toEqual([]);
    const results = await Promise.all([app.say('/approve'), app.say(`/approve ${id}`)]);
    expect(results.map(({ replies }) => replies)).toEqual([['re paid 5'], [expect.stringContaining('No such call')]]);
    expect(app.paid).toEqual([5]);
  });

  test('does not run again when the process stops in the middle of it', async () => {
    const started = gate();
    const first = await holding({ storage: null, run: () => (started.open(), never()) });
    await first.say('pay 5');
    await first.accept('/approve');
    await started.opened;
    await first.kernel.close({ cancel: true });
    const app = await first.open({ stateDir: first.stateDir });
    await app.drained();
    expect(app.requests).toHaveLength(1);
    expect(app.paid).toEqual([5]);
  });

  test('still runs when its turn is tried again before it has started', async () => {
    let failures = 0;
    const flaky = plugin('flaky', (api) =>
      api.on('beforeModelCall', () => {
        if (failures-- > 0) throw new ThreadkeepError('AWAY', 'Away.', { retryable: true });
      }),
    );
    const { paid, extra } = bank([ask]);
    const app = await holding({ extra: [...extra, flaky] });
    await app.say('pay 5');
    failures = 1;
    expect((await app.say('/approve')).replies).toEqual(['re paid 5']);
    expect(paid).toEqual([5]);
  });

  test('never runs once it is denied, and the model is told', async () => {
    const app = await holding();
    const id = idIn(await app.say('pay 5'));
    expect((await app.say('/deny')).replies).toEqual([`re Call ${id} (pay) is denied. It will not run.`]);
    expect((await app.say(`/approve ${id}`)).replies[0]).toContain('No such call');
    expect(app.paid).toEqual([]);
  });

  test('must be named when several wait, and is held once however often it is made', async () => {
    const app = await holding();
    const ids = [idIn(await app.say('pay 5')), idIn(await app.say('pay 50')), idIn(await app.say('pay 5'))];
    expect(ids[2]).toBe(ids[0]);
    expect((await app.say('/approve')).replies[0]).toContain('Say which');
    await app.say(`/approve ${ids[1]}`);
    expect(app.paid).toEqual([50]);
  });

  test('is answered by a method, and the reply goes to the chat', async () => {
    const app = await holding({
      config: { plugins: { entries: { approvals: { config: { answeredBy: 'method' } } } } },
    });
    await app.say('pay 5');
    await app.say('pay 6');
    const { calls } = await app.call('approvals.list', { key: ADA });
    expect(calls).toMatchObject([{ name: 'pay', arguments: { amount: 5 }, question: 'Pay 5?' }, {}]);
    expect((await app.say(`/approve ${calls[0].id}`)).replies).toEqual(['You may not approve this call.']);
    const answer = ({ id }, decision) => app.call('approvals.answer', { key: ADA, id, decision });
    await answer(calls[1], 'deny');
    const answers = await Promise.all([answer(calls[0], 'approve'), answer(calls[0], 'approve')]);
    expect(answers.map(({ status }) => status)).toEqual(['answered', 'handled']);
    await expect(answer(calls[1], 'approve')).rejects.toThrow('No such call');
    await app.drained();
    expect(app.line.texts()).toContain('re paid 5');
    expect(app.paid).toEqual([5]);
  });

  test.each([
    ['sender', ['bob'], 'ada'],
    ['sender', ['bob'], 'boss'],
    ['owner', ['bob', 'ada'], 'boss'],
  ])('in a group and with answeredBy %s, is not approved by %j but by %s', async (answeredBy, others, approver) => {
    const app = await holding({
      config: {
        commands: { ownerAllowFrom: ['sms:boss'] },
        plugins: { entries: { approvals: { config: { answeredBy } } } },
      },
    });
    const as = (senderId) => ({ from: { channel: 'sms', senderId, group: { id: 'team' } } });
    await app.say('pay 5', as('ada'));
    for (const other of others) expect((await app.say('/approve', as(other))).replies[0]).toContain('You may not');
    expect(app.paid).toEqual([]);
    await app.say('/approve', as(approver));
    expect(app.paid).toEqual([5]);
  });

  test('ends with a reset, for good, and leaves nothing after an erasure', async () => {
    const app = await holding({ storage: null });
    await app.say('pay 5');
    for (const command of ['/new', '/resume']) {
      await app.say(command);
      expect((await app.say('/approve')).replies[0]).toContain('No such call');
    }
    await app.say('pay 77123');
    await app.drained();
    await app.call('sessions.erase', { key: ADA });
    expect(filesWith(app.stateDir, 'Pay 77123')).toEqual([]);
    expect((await app.say('/approve')).replies[0]).toContain('No such call');
    expect(app.paid).toEqual([]);
  });

  test.each([
    ['in a turn that no person started', {}, { system: 'cron' }],
    ['without the approvals plugin', { without: ['approvals', 'memory-flush', 'recall'] }, {}],
  ])('is refused %s', async (_name, options, message) => {
    const { paid, extra } = bank([ask]);
    const app = await boot({ script, extra, ...options });
    expect((await app.say('pay 5', message)).replies[0]).toContain('nobody can be asked');
    expect(paid).toEqual([]);
  });

  test.each(['openai-completions', 'openai-responses', 'anthropic-messages', 'google-generative-ai'])(
    'leaves a history that %s takes, with thinking on',
    async (api) => {
      const respond = (request) => {
        const reply = script(request);
        return { thinking: 'Hm.', ...(typeof reply === 'string' ? { text: reply } : reply) };
      };
      const server = await modelServer({ api, respond });
      const { paid, extra } = bank([ask]);
      const app = await boot({ script: null, config: configFor(server), extra });
      for (const text of ['/think high', 'pay 5']) await app.say(text);
      expect((await app.say('/approve')).replies).toEqual(['re paid 5']);
      expect((await app.say('Thanks')).replies).toEqual(['re Thanks']);
      expect(paid).toEqual([5]);
      expect(server.rejections).toEqual([]);
    },
  );
});
