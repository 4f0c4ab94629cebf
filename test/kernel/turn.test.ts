import { defineTool, z } from '@threadkeep/sdk';
import { textOf } from '@threadkeep/transcript';
import { describe, expect, test, vi } from 'vitest';
import { boot, gate, MAIN, plugin, promptText } from '../support/kernel.js';

const tapping = (hook, tap, options) => plugin('faulty', (api) => api.on(hook, tap, options));
const boom = () => {
  throw new Error('boom');
};
const withTool = (run, parameters = z.object({})) =>
  plugin('tool', (api) => api.registerTool(defineTool({ name: 'act', description: 'Acts', parameters, run })));

describe('hooks', () => {
  test.each(['routeSession', 'openSession', 'beforeTurn'])(
    'a failure in %s rejects the message and names the plugin',
    async (hook) => {
      const { send, context } = await boot({ extra: [tapping(hook, boom)] });
      await expect(send('hello')).rejects.toThrow(`Plugin "faulty" (hook ${hook}) failed: boom`);
      expect(await context()).toEqual([]);
    },
  );

  test('a tap that hangs is given up at its deadline, and the session is free again', async () => {
    const hang = (turn) => (turn.text === 'hang' ? new Promise(() => {}) : undefined);
    const { send } = await boot({ extra: [tapping('beforeTurn', hang, { timeoutMs: 20 })] });
    await expect(send('hang')).rejects.toThrow(/"faulty" \(hook beforeTurn\) did not finish/);
    expect((await send('hello')).replies).toEqual(['ok']);
  });

  test.each(['afterTurn', 'event'])('a failure in %s is only logged', async (hook) => {
    const { say, logs } = await boot({ extra: [tapping(hook, boom)] });
    expect((await say('hello')).replies).toEqual(['ok']);
    expect(logs).toContain(`Plugin "faulty" (hook ${hook}) failed: boom`);
  });

  test.each([null, false])('%s does not win a bail hook', async (value) => {
    const { say } = await boot({ extra: [tapping('beforeTurn', () => value)] });
    expect((await say('hello')).status).toBe('answered');
  });

  test('a recovery that never helps ends with the original error', async () => {
    const extra = [plugin('loop', (api) => api.on('recoverTurn', () => ({ retry: true })))];
    const { say } = await boot({ script: boom, extra });
    expect(await say('hello')).toMatchObject({ status: 'failed', error: { message: 'boom' } });
  });

  test('a session cannot be written once it is released', async () => {
    const { say, kernel } = await boot();
    await say('hello');
    const session = await kernel.hold(MAIN, (held) => held);
    await expect(session.commit({ patch: { label: 'late' } })).rejects.toThrow(/no longer held/);
  });
});

describe('lanes', () => {
  test('a session answers in arrival order, even when routing is slow, while others go on', async () => {
    const held = gate();
    const slowRoute = plugin('slow', (api) =>
      api.on(
        'routeSession',
        async (_, { text }) => void (text === 'one' && (await new Promise((resolve) => setTimeout(resolve, 20)))),
      ),
    );
    const script = async ({ messages }) => {
      if (textOf(messages.at(-1)) === 'one') await held.opened;
      return `re ${textOf(messages.at(-1))}`;
    };
    const { send, context } = await boot({ script, extra: [slowRoute] });
    const waiting = [send('one'), send('two'), send('three')];
    expect((await send('other', { sessionKey: 'elsewhere' })).replies).toEqual(['re other']);
    held.open();
    await Promise.all(waiting);
    expect((await context()).map(textOf)).toEqual(['one', 're one', 'two', 're two', 'three', 're three']);
  });

  test('the message is stored before it is acknowledged or the model is called', async () => {
    const order = [];
    const app = await boot({ script: async () => (order.push((await app.context()).map(textOf)), 'ok') });
    await app.send('hello', {}, { onStored: () => order.push('stored') });
    expect(order).toEqual(['stored', ['hello']]);
  });

  test.each([
    [' \n', /empty/],
    ['x'.repeat(8_000_001), /limit is 8000000/],
  ])('refuses a bad message %#', async (text, reason) => {
    await expect((await boot()).send(text)).rejects.toThrow(reason);
  });
});

describe('the runner', () => {
  test('gives the model each result, including bad arguments, a throw and an unknown tool', async () => {
    const tool = withTool(({ n }) => (n === 0 ? boom() : `got ${n}`), z.object({ n: z.number() }));
    const toolCalls = [{ n: 1 }, { n: 'x' }, { n: 0 }].map((args) => ({ name: 'act', arguments: args }));
    const { say, requests } = await boot({
      script: [{ toolCalls: [...toolCalls, { name: 'nope' }] }, 'done'],
      extra: [tool],
    });
    expect((await say('go')).replies).toEqual(['done']);
    expect(requests[1].messages.slice(2).map((result) => [result.isError, textOf(result)])).toEqual([
      [false, 'got 1'],
      [true, expect.stringContaining('expected number')],
      [true, 'boom'],
      [true, 'There is no tool named "nope".'],
    ]);
  });

  test('/stop cancels a stuck tool, answers every call, and keeps the messages that were waiting', async () => {
    const run = vi.fn(() => new Promise(() => {}));
    const { send, requests } = await boot({
      script: [{ toolCalls: [{ name: 'act' }, { name: 'act' }] }, 'back'],
      extra: [withTool(run)],
    });
    const turns = [send('go'), send('queued')];
    await vi.waitFor(() => expect(run).toHaveBeenCalled());
    expect((await send('/stop')).replies).toEqual(['Stopped.']);
    expect((await Promise.all(turns)).map(({ status }) => status)).toEqual(['aborted', 'aborted']);
    expect((await send('/stop')).replies).toEqual(['Nothing is running.']);
    await send('again');
    expect(run).toHaveBeenCalledTimes(1);
    expect(requests[1].messages.map(({ role }) => role)).toEqual([
      'user',
      'assistant',
      'toolResult',
      'toolResult',
      'user',
      'user',
    ]);
    expect(promptText(requests[1])).toContain('queued');
  });

  test('a cancelled answer keeps the text that was already shown', async () => {
    const controller = new AbortController();
    const { send, context } = await boot({ script: [{ chunks: ['Half', ' of', ' it'] }] });
    await send('go', {}, { signal: controller.signal, deliver: () => controller.abort() });
    expect((await context()).at(-1)).toMatchObject({ stopReason: 'aborted', content: [{ text: 'Half' }] });
  });

  test('an endless tool loop and an empty answer each end with a reason', async () => {
    const config = { plugins: { entries: { runner: { config: { maxSteps: 3 } } } } };
    const looping = await boot({ script: () => ({ toolCalls: [{ name: 'list' }] }), config });
    expect((await looping.say('go')).error.message).toMatch(/Stopped after 3 rounds/);
    expect((await (await boot({ script: [''] })).say('go')).error.message).toMatch(/no text/);
  });
});
