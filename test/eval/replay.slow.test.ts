import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { finish, json, run, start, stateWith } from '../support/cli.js';
import { corpus, tempDir } from '../support/files.js';
import { until } from '../support/kernel.js';
import { plainServer } from '../support/plain-server.js';
import { STRIDE } from '../support/sweeps.js';

/** A stub's id is random, and so is its size in tokens. Without any, two plays make the very same requests. */
const AT_THRESHOLD = { entries: { 'working-set': { config: { budgetTokens: 'off' } } } };

describe('replay', () => {
  test('draws the sample with its compactions, and leaves nothing behind', async () => {
    const dir = tempDir();
    const { code, stdout, stderr } = await run(dir, ['replay'], { env: { TMPDIR: dir } });
    expect(code).toBe(0);
    expect(stdout).toMatch(/32,000 ┤.*window[\s\S]*└─+▲[\s\S]*15 turns, [1-9] compactions/);
    expect(stdout).toMatch(/these settings cost \d+% less than summarising only/);
    expect(stdout).toMatch(/An estimate of the bill[\s\S]*\nturn +35 [\s\S]*\nsummary +[1-9]/);
    expect(stderr).toContain('Replaying turn 15/15');
    expect(readdirSync(dir)).toEqual([]);
  });

  test('keeps a named state directory, runs no recorded tool, and compact previews its file without writing', async () => {
    const dir = tempDir();
    const result = await json(dir, ['replay', '--state-dir', dir, '--context-window', '200000']);
    expect(result).toMatchObject({ turns: 15, compactions: 0, contextWindow: 200_000, failures: [] });
    expect(existsSync(join(dir, 'workspace'))).toBe(false);

    const file = join(dir, `agents/main/sessions/${(await json(dir, ['sessions', 'show', 'main'])).sessionId}.jsonl`);
    const before = readFileSync(file, 'utf8');
    const preview = await json(dir, ['compact', file, '--keep-recent-tokens', '1000', '--summary-tokens', '800']);
    expect(preview.summary).toContain('Never email a customer');
    expect(preview.tokensAfter).toBeLessThan(preview.tokensBefore / 5);
    expect(before).toContain(`"id":"${preview.firstKeptEntryId}"`);
    expect(readFileSync(file, 'utf8')).toBe(before);
  });

  test('the bill is of the requests as a plugin’s planView leaves them', async () => {
    const dir = tempDir();
    const source = /```js\n(\/\/ hide-results\.mjs.*?)```/s.exec(
      readFileSync(new URL('../../docs/extending/views.md', import.meta.url), 'utf8'),
    )[1];
    writeFileSync(join(dir, 'hide-results.mjs'), source);
    // With no tool to open them, this plugin's stubs have no ids either.
    writeFileSync(
      join(dir, 'threadkeep.json'),
      JSON.stringify({ plugins: { entries: { recall: { enabled: false } } } }),
    );
    const flags = ['--context-window', '200000', '--plugin', join(dir, 'hide-results.mjs')];
    const { bill, requestTokens, peakContextTokens } = await json(dir, ['replay', ...flags]);
    expect(peakContextTokens).toBeLessThan(20_000);
    expect(bill.total.input + bill.total.cacheRead).toBe(requestTokens.reduce((sum, tokens) => sum + tokens));
  });

  test('the bill follows the settings, and its flush writes to no workspace', async () => {
    const workspace = tempDir();
    const replay = (compaction, ...flags) =>
      json(stateWith({ agents: { defaults: { workspace, compaction } }, plugins: AT_THRESHOLD }), ['replay', ...flags]);
    const [usual, bare] = await Promise.all([
      replay({}),
      replay({ memoryFlush: { enabled: false } }, '--provider', 'extractive'),
    ]);
    expect(usual.bill.estimated).toBe(true);
    expect(Object.keys(usual.bill.byPurpose).sort()).toEqual(['flush', 'summary', 'turn']);
    expect(usual.bill.byPurpose.flush.cacheRead).toBeGreaterThan(10 * usual.bill.byPurpose.flush.input);
    expect(readdirSync(workspace)).toEqual([]);

    expect(Object.keys(bare.bill.byPurpose)).toEqual(['turn']);
    const { calls, input, cacheRead, billedInput } = bare.bill.total;
    expect(calls).toBe(bare.requestTokens.length);
    expect(input + cacheRead).toBe(bare.requestTokens.reduce((sum, tokens) => sum + tokens));
    expect(cacheRead).toBeGreaterThan(input);
    expect(billedInput).toBe(Math.round(input + cacheRead / 10));
    expect(usual.bill.total.billedInput).toBeGreaterThan(billedInput);
  });
});

describe('an offline command', { timeout: 120_000 }, () => {
  /** A config whose every service is one mock, and a plugin that leaves a file when it is asked to reach out. */
  async function withServices() {
    const { url, requests } = await plainServer({});
    const dir = stateWith({
      channels: {
        slack: { botToken: 'xoxb-1', appToken: 'xapp-1', apiRoot: url },
        telegram: { botToken: '1:a', apiRoot: url },
        discord: { token: 'a.b.c', apiRoot: url },
      },
      mcp: { servers: { docs: { url, offerTo: 'everyone' } } },
      models: { providers: { mock: { baseUrl: url } } },
      agents: { defaults: { heartbeat: { every: '1s', target: 'last' } } },
      hooks: { token: 'hooks-only' },
      plugins: {
        load: { paths: ['./live.mjs'] },
        entries: { recall: { config: { embedding: { model: 'mock/embed' }, indexDelayMs: 0 } } },
      },
    });
    const mark = JSON.stringify(join(dir, 'reached'));
    writeFileSync(
      join(dir, 'live.mjs'),
      `import { writeFileSync } from 'node:fs';
      const reach = () => writeFileSync(${mark}, '');
      export default { name: 'live', setup(api) {
        api.onServe(reach);
        api.registerToolSource({ prefix: 'live__', tools: () => [], prepare: reach });
      } };`,
    );
    return {
      dir,
      reached: () => [...requests.map(({ path }) => path), ...readdirSync(dir).filter((name) => name === 'reached')],
    };
  }

  test('replay --open serves the console, and nothing that the config names', async () => {
    const { dir, reached } = await withServices();
    const child = start(dir, ['replay', '--open'], { TMPDIR: dir });
    let printed = '';
    child.stderr.on('data', (chunk) => (printed += chunk));
    await until(() => expect(printed).toContain('Press Ctrl-C'));
    const { origin } = new URL(/http\S+/.exec(printed)[0]);
    const hook = await fetch(`${origin}/hooks/wake`, {
      method: 'POST',
      headers: { authorization: 'Bearer hooks-only' },
    });
    const page = await fetch(origin);
    child.kill('SIGINT');
    await finish(child);
    expect([reached(), page.status, hook.status]).toEqual([[], 200, 404]);
  });

  test('the others reach nothing either', async () => {
    const { dir, reached } = await withServices();
    await json(dir, ['replay', '--no-bill', '--state-dir', dir, '--context-window', '200000']);
    const folder = join(dir, 'agents/main/sessions');
    const file = join(
      folder,
      readdirSync(folder).find((name) => name.endsWith('.jsonl')),
    );
    const commands = [
      ['compact', file, '--keep-recent-tokens', '1000'],
      ['eval', file, '--provider', 'extractive'],
      ['status'],
      ['sessions'],
      ['sessions', 'cleanup', '--dry-run'],
    ];
    for (const command of commands) await json(dir, command);
    expect(reached()).toEqual([]);
  });
});

describe.skipIf(!corpus)('replay of real transcripts', () => {
  const folder = join(corpus ?? '', 'transcripts');
  const files = corpus ? readdirSync(folder, { recursive: true }).filter((name) => name.endsWith('.jsonl')) : [];
  const sample = files.toSorted().filter((_, index) => index % STRIDE === 0);

  test.each(sample)('%s finishes inside a 32,000-token window', async (name) => {
    const result = await json(tempDir(), ['replay', join(folder, name), '--context-window', '32000', '--no-bill']);
    expect(result.failures).toEqual([]);
    expect(result.peakContextTokens).toBeLessThan(32_000);
    const recorded = readFileSync(join(folder, name), 'utf8').match(/"message":\{"role":"assistant"/g);
    expect(result.requestTokens).toHaveLength(recorded.length);
  });

  test('at a small window the defaults cost less than a summary at the threshold, and miss less', async () => {
    const replay = (name) =>
      json(tempDir(), ['replay', join(corpus, 'transcripts/pi-mono', name), '--context-window', '32000']);
    const played = await Promise.all(['session.jsonl', 'large-session.jsonl'].map(replay));
    const total = (side, field) => played.reduce((sum, result) => sum + result[side][field], 0);
    expect(total('bill', 'cost')).toBeLessThan(total('baselineBill', 'cost'));
    expect(total('bill', 'misses')).toBeLessThan(total('baselineBill', 'misses'));
  }, 240_000);
});
