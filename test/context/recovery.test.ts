import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { textOf } from '@threadkeep/transcript';
import { describe, expect, test, vi } from 'vitest';
import { gate, MAIN, words } from '../support/kernel.js';
import { structured } from '../support/summaries.js';
import { bootWire, fetchTool, wireText } from '../support/wire.js';

const OVERFLOW = {
  status: 400,
  body: { error: { message: 'the request exceeds the available context size, try increasing it' } },
};

describe('overflow', () => {
  test('one compaction and one retry, with the message once on disk and once in the prompt', async () => {
    const replies = ['ok', 'ok', OVERFLOW, 'answered'];
    const app = await bootWire({ answer: () => replies.shift() });
    for (const text of ['one', 'two']) await app.say(words(500, text));
    expect((await app.say('m-88')).replies).toEqual(['answered']);
    expect([(await app.row()).compactionCount, app.turns().length]).toEqual([1, 4]);
    expect(wireText(app.turns().at(-1)).match(/m-88/g)).toHaveLength(1);
    expect(JSON.stringify(await app.entries()).match(/m-88/g)).toHaveLength(1);
  });

  test('after a tool ran, the retry does not run it again', async () => {
    const calls = [];
    const replies = ['ok', { toolCalls: [{ name: 'fetch' }] }, OVERFLOW, 'done'];
    const app = await bootWire({ answer: () => replies.shift(), extra: [fetchTool(50, calls)] });
    await app.say(words(2000));
    expect([(await app.say('go')).replies, calls.length, app.server.rejections]).toEqual([['done'], 1, []]);
  });

  test('an overflow that no compaction cures ends with a reason', async () => {
    let full = false;
    const app = await bootWire({ answer: () => (full ? OVERFLOW : 'ok') });
    for (let turn = 0; turn < 8; turn++) await app.say(words(400));
    full = true;
    expect((await app.say('more')).error.message).toMatch(/does not fit.*available context size/);
    expect((await app.row()).compactionCount).toBeLessThanOrEqual(3);
  });

  test.each([
    [402, 'This request requires more credits, or fewer max_tokens.', /billing/],
    [429, 'Too many tokens per day, please wait before trying again.', /rate limited/],
  ])('a %i is no overflow', async (status, body, reason) => {
    const replies = ['ok', { status, body }];
    const app = await bootWire({ answer: () => replies.shift() });
    await app.say(words(2000));
    expect((await app.say('hi')).error.message).toMatch(reason);
    expect(app.summaries()).toEqual([]);
  });

  test.each(['openai-completions', 'anthropic-messages', 'google-generative-ai'])(
    'the window that %s states is used from then on',
    async (api) => {
      const app = await bootWire({
        server: { api, contextWindow: 12_000 },
        model: { contextWindow: 200_000, maxTokens: 1000 },
      });
      for (let turn = 0; turn < 12; turn++) expect((await app.say(words(2500))).replies).toEqual(['ok']);
      // The refusal, and the resending that confirms it.
      expect(app.server.rejections).toHaveLength(2);
      expect((await app.say('/status')).replies[0]).toContain('of 12,000 tokens');
    },
  );

  test('a server that truncates silently is caught, and no answer from a truncated prompt is delivered', async () => {
    const answer = ({ dropped }) => (dropped ? 'blind' : 'ok');
    const app = await bootWire({
      server: { rules: 'ollama', contextWindow: 8192 },
      model: { contextWindow: 128_000 },
      answer,
    });
    for (let turn = 0; turn < 15; turn++) expect((await app.say(words(1100))).replies).toEqual(['ok']);
    expect((await app.row()).compactionCount).toBeGreaterThan(0);
  });

  test('a system prompt larger than the window gives one error with both sizes', async () => {
    const app = await bootWire({ server: { contextWindow: 32_000 } });
    const { sessionId } = await app.say('hi');
    mkdirSync(join(app.stateDir, 'workspace'));
    writeFileSync(join(app.stateDir, 'workspace/AGENTS.md'), words(35_000));
    app.deliveries.length = 0;
    expect((await app.say('hi')).sessionId).toBe(sessionId);
    expect(app.deliveries).toMatchObject([
      { kind: 'error', text: expect.stringMatching(/35,\d{3} tokens.*32,000-token window/) },
    ]);
    expect(app.server.requests).toHaveLength(1);
  });

  test('a message that nearly fills the window does not squeeze the history out of its summary', async () => {
    const app = await bootWire({ server: { contextWindow: 32_000 } });
    await app.say('hi');
    const route = await app.kernel.route({ text: '' });
    const { budget, size } = await app.kernel.hold(MAIN, (held) => app.kernel.use('compactor').inspect(held, route));
    for (let turn = 0; turn < 4; turn++) await app.say(words(2000));
    const { error } = await app.say(words(budget.promptLimit - size.tokens - budget.summaryTokens / 4));
    expect(error?.message).toMatch(/too many for the 32,000-token window.*It is saved/);
    expect((await app.say('What did that say?')).replies).toEqual(['ok']);
    for (let turn = 0; turn < 8; turn++) await app.say(words(2000));
    const summaries = (await app.entries()).filter(({ type }) => type === 'compaction');
    expect(summaries[0].summary).toContain('## Exact identifiers');
  });

  test('forty results of 5,000 tokens pass a strict 128,000-token server', async () => {
    const calls = [];
    const answer = () => (calls.length < 40 ? { toolCalls: [{ name: 'fetch' }] } : 'done');
    const app = await bootWire({
      server: { api: 'anthropic-messages', contextWindow: 128_000 },
      answer,
      extra: [fetchTool(5000, calls)],
    });
    expect([(await app.say('go')).replies, new Set(calls).size, calls.length, app.server.rejections]).toEqual([
      ['done'],
      40,
      40,
      [],
    ]);
  });
});

describe('in the background', () => {
  async function whileSummarising(compaction) {
    const summary = gate();
    const answer = ({ messages }) => `re ${messages.at(-1).text.slice(0, 5)}`;
    const app = await bootWire({
      server: { contextWindow: 32_000 },
      answer,
      summarise: () => summary.opened.then(() => structured()),
      compaction,
    });
    for (const label of ['old-1', 'old-2']) await app.send(words(11_000, label));
    await vi.waitFor(() => expect(app.summaries()).toHaveLength(1), 10_000);
    return { ...app, summary };
  }

  test.each([false, true])(
    'messages are answered at once and stay in the context (rotation: %s)',
    async (truncateAfterCompaction) => {
      const app = await whileSummarising({ truncateAfterCompaction });
      app.clock.advance(150_000);
      const results = await Promise.all([app.send('new-1'), app.send('new-2')]);
      expect(results.map(({ replies }) => replies)).toEqual([['re new-1'], ['re new-2']]);
      app.summary.open();
      await app.kernel.idle();
      const context = await app.context();
      expect([context[0].role, ...context.slice(-4).map(textOf)]).toEqual([
        'compactionSummary',
        'new-1',
        're new-1',
        'new-2',
        're new-2',
      ]);
      expect((await app.row()).compactionCount).toBe(1);
    },
  );

  test('a turn that cannot fit waits for the same summary and commits it itself', async () => {
    const app = await whileSummarising();
    const waiting = app.send(words(6000, 'large'));
    await vi.waitFor(async () => expect(textOf((await app.context()).at(-1))).toMatch(/^large/));
    app.summary.open();
    expect((await waiting).replies).toEqual(['re large']);
    await app.kernel.idle();
    expect(app.events.filter(({ type }) => type === 'compacted')[0].result.reason).toBe('threshold');
  });

  test('a summary of a conversation that was reset meanwhile is dropped', async () => {
    const app = await whileSummarising();
    await app.send('/new');
    app.summary.open();
    await app.kernel.idle();
    expect([await app.entries(), (await app.row()).compactionCount]).toEqual([[], 0]);
  });

  test.each([
    ['by default', {}, undefined, []],
    ['in verbose mode', {}, '/verbose on', [/^🧹 Auto-compaction complete \(count 1;/]],
    ['with notifyUser', { notifyUser: true }, undefined, [/^🧹 Compacting/, /^🧹 Auto-compaction complete/]],
  ])('notices %s', async (_, compaction, command, notices) => {
    const app = await bootWire({ server: { contextWindow: 16_000 }, compaction });
    for (const text of [command ?? 'hi', words(6000), words(5000)]) await app.say(text);
    expect((await app.row()).compactionCount).toBe(1);
    expect(app.deliveries.filter(({ kind }) => kind === 'notice').map(({ text }) => text)).toEqual(
      notices.map((notice) => expect.stringMatching(notice)),
    );
  });
});
