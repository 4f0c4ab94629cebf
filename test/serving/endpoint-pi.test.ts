import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { tempDir } from '../support/files.js';
import { TOKEN } from '../support/gateway.js';
import { words } from '../support/kernel.js';
import { MODEL, serveDouble } from './endpoint-support.js';

/** A folder in which pi 0.73.1 is installed. */
const peers = process.env.THREADKEEP_PEERS;
const WINDOW = 16_000;

test.skipIf(!peers)('pi runs for five windows with tools and a restart, and is never refused', async () => {
  const dir = tempDir();
  writeFileSync(join(dir, 'notes.txt'), words(2000));
  writeFileSync(
    join(dir, 'settings.json'),
    JSON.stringify({ compaction: { enabled: false }, retry: { enabled: false } }),
  );
  const read = { thinking: 'hm', toolCalls: [{ name: 'read', arguments: { path: 'notes.txt' } }] };
  const answer = ({ messages }) => (messages.at(-1).role === 'user' ? read : 'ok');
  const first = await serveDouble({ contextWindow: WINDOW, answer, promptCache: {} });

  async function runPi(app, from) {
    const models = [{ id: MODEL, contextWindow: WINDOW, maxTokens: 2000 }];
    const provider = { baseUrl: app.baseURL('pi'), api: 'openai-completions', apiKey: TOKEN, models };
    writeFileSync(join(dir, 'models.json'), JSON.stringify({ providers: { keep: provider } }));
    const flags = [
      '--offline',
      '--provider',
      'keep',
      '--model',
      MODEL,
      '--tools',
      'read',
      '--session',
      join(dir, 's.jsonl'),
    ];
    const prompts = Array.from({ length: 10 }, (_, turn) => words(2000, `turn-${from + turn}-`));
    const cli = join(peers, 'node_modules/@mariozechner/pi-coding-agent/dist/cli.js');
    const env = { HOME: dir, PI_CODING_AGENT_DIR: dir, PI_OFFLINE: '1' };
    const running = promisify(execFile)(process.execPath, [cli, ...flags, '--print', ...prompts], { cwd: dir, env });
    running.child.stdin.end();
    expect((await running).stdout.trim()).toBe('ok');
  }
  await runPi(first, 0);
  const second = await first.restart();
  await runPi(second, 10);

  expect([first.server.rejections, first.turns().length, (await second.stored('pi')).length]).toEqual([[], 40, 80]);
  expect(first.summaries().length).toBeGreaterThan(4);
});
