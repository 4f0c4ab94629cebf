import { readdirSync, readFileSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { readConversation } from '@threadkeep/session-methods';
import { history, textOf } from '@threadkeep/transcript';
import { describe, expect, test } from 'vitest';
import { configFor, json, modelServer, run, stateWith } from '../support/cli.js';
import { copyOpenClawState, corpus } from '../support/files.js';
import { boot, compactionConfig, LONG, MAIN, words } from '../support/kernel.js';

const files = (settings) => boot({ storage: null, config: compactionConfig({ provider: 'extractive', ...settings }) });
const userTexts = (messages) => messages.filter(({ role }) => role === 'user').map(textOf);

describe('successor files', () => {
  test('a 13 MB transcript is compacted before the turn, which lands in the successor', async () => {
    const app = await files({ truncateAfterCompaction: true, maxActiveTranscriptBytes: '10mb' });
    await app.say('first');
    const padding = { type: 'custom', customType: 'trace', data: 'x'.repeat(13_000_000) };
    await app.kernel.hold(MAIN, (session) => session.commit({ append: [padding] }));
    const before = await app.row();
    await app.say('next');
    const after = await app.row();
    expect(after).toMatchObject({ compactionCount: 1, sessionStartedAt: before.sessionStartedAt });
    const [header, ...entries] = readFileSync(after.sessionFile, 'utf8')
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    expect(header).toMatchObject({ id: after.sessionId, parentSession: before.sessionFile });
    expect(entries.map((entry) => entry.message?.role ?? entry.type)).toEqual(['compaction', 'user', 'assistant']);
    expect(statSync(before.sessionFile).size).toBeGreaterThan(13_000_000);
    expect(await app.kernel.use('compactor').checkpoints(MAIN)).toMatchObject([
      { sessionId: before.sessionId, reason: 'bytes' },
    ]);
  });

  test('the byte guard needs rotation, and a tiny limit does not compact every turn', async () => {
    const counts = [];
    for (const truncateAfterCompaction of [false, true]) {
      const app = await files({ truncateAfterCompaction, maxActiveTranscriptBytes: 100 });
      await app.say(words(500));
      for (let turn = 0; turn < 6; turn++) await app.say('hi');
      counts.push((await app.row()).compactionCount ?? 0);
    }
    expect(counts[0]).toBe(0);
    expect(counts[1]).toBeGreaterThan(0);
    expect(counts[1]).toBeLessThan(4);
  });

  test.each([undefined, 10])(
    'the history goes on across successors, and not across a reset (tail: %s)',
    async (keepRecentTokens) => {
      const app = await files({ truncateAfterCompaction: true, keepRecentTokens });
      for (const text of ['gone', '/new', LONG, 'b', '/compact', LONG, 'd', '/compact', 'e']) await app.say(text);
      expect((await app.row()).compactionCount).toBe(2);
      expect(userTexts(history(await readConversation(app.kernel.use('storage'), MAIN, Infinity)))).toEqual([
        LONG,
        'b',
        LONG,
        'd',
        'e',
      ]);
    },
  );
});

describe('checkpoints', () => {
  test('a compaction makes no copy, and puts no summary in the row', async () => {
    const app = await files();
    for (const text of ['the secret plan', LONG, '/compact', LONG, '/compact']) await app.say(text);
    expect((await app.row()).compactionCount).toBe(2);
    expect(readdirSync(dirname((await app.row()).sessionFile)).filter((name) => name.includes('.jsonl'))).toHaveLength(
      1,
    );
    expect(JSON.stringify(await app.row())).not.toContain('secret plan');
  });

  test.each([false, true])('are listed, branched from and restored (rotation: %s)', async (truncateAfterCompaction) => {
    const compaction = { provider: 'extractive', truncateAfterCompaction, memoryFlush: { enabled: false } };
    const dir = stateWith(configFor(await modelServer(), { agents: { defaults: { compaction } } }));
    await run(dir, ['chat'], { input: `${LONG}\n/compact\n${LONG}\n/compact\nc\n` });
    const contextOf = async (key) => (await json(dir, ['sessions', 'show', key, '--context'])).messages;
    const { checkpoints } = await json(dir, ['sessions', 'checkpoints', 'main']);
    expect(checkpoints.map(({ reason }) => reason)).toEqual(['manual', 'manual']);

    const branch = await json(dir, ['sessions', 'branch', 'main', checkpoints[0].checkpointId]);
    expect((await contextOf(branch.key)).map(({ role }) => role)).toEqual(['compactionSummary', 'user', 'assistant']);
    expect((await json(dir, ['sessions', 'checkpoints', branch.key])).checkpoints).toEqual([]);
    await json(dir, ['sessions', 'restore', 'main', checkpoints[1].checkpointId.slice(0, 8)]);
    expect(
      (await contextOf('main')).map((message) => (message.role === 'branchSummary' ? message.role : textOf(message))),
    ).toEqual([LONG, 'ok', 'branchSummary']);
    expect((await json(dir, ['sessions', 'checkpoints'])).checkpoints).toHaveLength(2);
    expect(await run(dir, ['sessions', 'restore', 'main', 'nope'])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('0 checkpoints'),
    });
  });

  test.skipIf(!corpus)('one that OpenClaw rotated is restored from the full file', async () => {
    const app = await boot({ storage: null, stateDir: copyOpenClawState() });
    const route = await app.kernel.route({ text: '', sessionKey: 'rotated' });
    const [checkpoint] = await app.kernel.use('compactor').checkpoints(route.key);
    expect(userTexts(history(await readConversation(app.kernel.use('storage'), route.key, Infinity)))).toHaveLength(8);
    await app.kernel.use('compactor').restore(route, checkpoint);
    expect(userTexts(await app.context(route.key))).toEqual(
      ['notes', ...[1, 2, 3, 4, 5, 6].map((part) => `part ${part}`)].map((text) => expect.stringContaining(text)),
    );
  });
});
