import { defineTool, z } from '@threadkeep/sdk';
import { manualClock, memoryStorage } from '@threadkeep/testkit';
import { textOf } from '@threadkeep/transcript';
import { describe, expect, test } from 'vitest';
import { tempDir } from '../../support/files.js';
import { gate, MAIN, plugin, promptText, until } from '../../support/kernel.js';
import { ADA, echo, never, phone, servePipeline } from '../../support/pipeline.js';
import { isFlushRequest } from '../../support/summaries.js';
import { STRIDE } from '../../support/sweeps.js';

const HOUR = 3_600_000;

describe('effects happen once, and in order', () => {
  const TEXTS = ['one', 'act', '/new', '/count', 'two', '/new three', '/resume'];
  const ANSWERS = [
    're one',
    'Acting.',
    're done',
    'New session started.',
    'Counted.',
    're two',
    're three',
    expect.stringContaining('Resumed'),
  ];

  /** Plays the messages with the nth write going wrong. Returns undefined once there is no such write. */
  async function play(nth, fault) {
    const [line, storage] = [phone(), memoryStorage()];
    const runs = { tool: 0, command: 0 };
    const effects = plugin('effects', (api) => {
      api.registerTool(
        defineTool({ name: 'act', description: 'Acts', parameters: z.object({}), run: () => (runs.tool++, 'done') }),
      );
      api.registerCommand({ name: 'count', description: 'Counts', run: () => (runs.command++, 'Counted.') });
    });
    const script = (request) =>
      textOf(request.messages.at(-1)) === 'act' ? { text: 'Acting.', toolCalls: [{ name: 'act' }] } : echo(request);
    const start = () => servePipeline({ line, storage, script, extra: [effects] });
    let app = await start();

    let writes = 0;
    const died = gate();
    for (const [owner, name] of [
      ['storage', 'acquire'],
      ['storage', 'commit'],
      ['queue', 'add'],
      ['queue', 'claim'],
      ['queue', 'update'],
    ]) {
      const service = app.kernel.use(owner);
      const write = service[name].bind(service);
      service[name] = async (...args) => {
        const isFaulty = fault.isCrash ? ++writes >= nth : ++writes === nth;
        if (!isFaulty) return write(...args);
        // A lease or a claim that is lost in this way ends with its process, which a crash covers.
        if (fault.isWritten && writes === nth && name !== 'acquire' && name !== 'claim') await write(...args);
        died.open();
        throw new Error('The disk hiccupped.');
      };
    }
    const offer = async () => {
      for (const text of TEXTS) await app.accept(text).catch(() => app.accept(text));
      await app.drained();
    };
    if (fault.isCrash) {
      await Promise.race([offer().catch(() => {}), died.opened]);
      await app.kernel.close({ cancel: true });
      app = await start();
    }
    await offer();
    const conversations = (await app.kernel.use('storage').transcripts(ADA)).length;
    await app.kernel.close();
    return writes < nth ? undefined : { received: line.received, runs, conversations };
  }

  test.each([
    ['fails', {}],
    ['succeeds, and its answer is lost', { isWritten: true }],
  ])('when any one write %s', { timeout: 180_000 }, async (_, fault) => {
    let nth = 1;
    for (let result; (result = await play(nth, fault)); nth += STRIDE) {
      const { received, ...rest } = result;
      expect({ nth, texts: received.map(({ text }) => text), ...rest }).toEqual({
        nth,
        texts: ANSWERS,
        runs: { tool: 1, command: 1 },
        conversations: 4,
      });
    }
    expect(nth).toBeGreaterThan(50);
  });

  test('when the process dies at any write', { timeout: 180_000 }, async () => {
    let nth = 1;
    for (let result; (result = await play(nth, { isCrash: true, isWritten: true })); nth += STRIDE) {
      const { received, runs, conversations } = result;
      // The one piece whose sending was not recorded may come again.
      const texts = received.filter(({ id }, index) => id !== received[index - 1]?.id).map(({ text }) => text);
      const interrupted = { 2: /^re (done|.*(may or may not|Not run|Cancelled).*)/, 4: /Counted|may or may not/ };
      expect({ nth, texts, conversations }).toEqual({
        nth,
        texts: ANSWERS.map((answer, index) =>
          interrupted[index] ? expect.stringMatching(interrupted[index]) : answer,
        ),
        conversations: 4,
      });
      expect(Math.max(runs.tool, runs.command, received.length - texts.length)).toBeLessThanOrEqual(1);
    }
    expect(nth).toBeGreaterThan(50);
  });

  test.each([false, true])(
    'a stop with cancel %s leaves what waits to the next start, commands too',
    async (cancel) => {
      const [line, stateDir, held] = [phone(), tempDir(), gate()];
      const first = await servePipeline({
        line,
        stateDir,
        storage: null,
        script: (request) => held.opened.then(() => echo(request)),
      });
      for (const text of ['one', 'two', '/new', 'three']) await first.accept(text);
      await until(() => expect(first.requests).toHaveLength(1));
      const closed = first.kernel.close({ cancel });
      setTimeout(held.open, 50);
      await closed;
      expect([first.requests.length, line.texts()]).toEqual([1, cancel ? [] : ['re one']]);

      const second = await servePipeline({ line, stateDir, storage: null });
      await second.drained();
      expect(line.texts()).toEqual(['re one', 're two', 'New session started.', 're three']);
    },
  );

  test('a reload of the inbox hands over what waits', async () => {
    const held = gate();
    const { kernel, accept, line, composition } = await servePipeline({
      script: (request) => held.opened.then(() => echo(request)),
    });
    for (const text of ['one', 'two']) await accept(text);
    await kernel.reload({
      ...composition,
      config: { plugins: { entries: { inbox: { config: { retryFor: '2h' } } } } },
    });
    await accept('three');
    held.open();
    await line.hears(['re one', 're two', 're three']);
  });
});

describe('an id', () => {
  test('counts within its session, and is refused with other content', async () => {
    const { accept, line } = await servePipeline();
    await accept('one', { id: '1' });
    await accept('two', { id: '1', senderId: 'bob' });
    await Promise.all([line.hears(['re one']), line.hears(['re two'], 'bob')]);
    await expect(accept('other', { id: '1' })).rejects.toMatchObject({ code: 'ID_REUSED', retryable: false });
  });

  test('of a parent session means nothing in its fork', async () => {
    const { accept, line } = await servePipeline();
    await (await accept('hi', { id: '1' })).result;
    await accept('hi', { id: '1', from: { channel: 'sms', senderId: 'ada', threadId: '7' } });
    await line.hears(['re hi', 're hi']);
  });
});

describe('a notice that was acknowledged', () => {
  const notice = { from: undefined, system: 'notice' };

  test('reaches the model whole, across a daily and a manual reset', async () => {
    const { accept, drained, clock, say, requests } = await servePipeline();
    await say('good night');
    const texts = Array.from({ length: 25 }, (_, index) => `event ${index} ${'x'.repeat(index ? 1 : 5000)}.`);
    for (const text of texts) await accept(text, { ...notice, id: text.slice(0, 9) });
    await drained();
    await say('/new');
    clock.advance(24 * HOUR);
    await say('good morning');
    expect(texts.filter((text) => !promptText(requests.at(-1)).includes(text))).toEqual([]);
  });

  test('is refused past the limit, also while the others wait behind a turn', async () => {
    const { accept } = await servePipeline({ script: never });
    await accept('busy', { from: undefined });
    for (let index = 0; index < 6; index++) await accept('x'.repeat(16_000), { ...notice, id: `n${index}` });
    await expect(accept('x'.repeat(16_000), { ...notice, id: 'more' })).rejects.toMatchObject({ code: 'QUEUE_FULL' });
    await expect(accept('x'.repeat(16_001), { ...notice, id: 'long' })).rejects.toThrow('the limit is 16000');
  });
});

describe('after a crash or a wrong clock', () => {
  test.each([
    ['the soft threshold', (say) => say(`fact ${'word '.repeat(4400)}`)],
    ['a reset', (say) => say('fact').then(() => say('/new'))],
  ])('a flush for %s runs again, and then no more', async (_, cause) => {
    const [storage, stateDir] = [memoryStorage(), tempDir()];
    const start = (flush) =>
      servePipeline({
        storage,
        stateDir,
        window: 8000,
        without: ['gateway'],
        script: (request) => (isFlushRequest(request) ? flush() : 'ok'),
      });
    const first = await start(never);
    await cause(first.send);
    await until(() => expect(first.requests.filter(isFlushRequest)).toHaveLength(1));
    await first.kernel.close({ cancel: true });

    for (const expected of [[expect.stringContaining('fact')], []]) {
      const next = await start(() => 'NO_REPLY');
      await next.say('hi');
      expect(next.requests.filter(isFlushRequest).map(promptText)).toEqual(expected);
      await next.kernel.close();
    }
  });

  test.each([
    { kind: 'every', everyMs: HOUR },
    { kind: 'cron', expr: '0 * * * *' },
  ])('an hourly $kind job resumes once the clock is right again', async (schedule) => {
    const clock = manualClock('2027-01-05T12:00:00Z');
    const { call, requests } = await servePipeline({ clock });
    await call('cron.add', { schedule, payload: { kind: 'agentTurn', message: 'Report.' } });
    const nextRunIs = (time) =>
      until(async () => expect((await call('cron.list')).jobs[0].state.nextRunAtMs).toBe(Date.parse(time)));
    clock.set('2028-01-05T12:00:00Z');
    await nextRunIs('2028-01-05T13:00:00Z');
    clock.set('2027-01-05T12:00:02Z');
    await nextRunIs('2027-01-05T13:00:00Z');
    clock.set('2027-01-05T13:00:00Z');
    await until(() => expect(requests).toHaveLength(2));
  });

  test('a session that started in the future still ends', async () => {
    const { say, clock, row } = await servePipeline();
    clock.advance(365 * 24 * HOUR);
    await say('one');
    clock.advance(-365 * 24 * HOUR);
    await say('two');
    const { sessionId } = await row(MAIN);
    clock.advance(24 * HOUR);
    await say('three');
    expect((await row(MAIN)).sessionId).not.toBe(sessionId);
  });
});
