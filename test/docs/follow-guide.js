// Runs the first shell block of the provider guide in the current folder, with the installed command.
import assert from 'node:assert/strict';
import { exec } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { startModelServer } from '@threadkeep/testkit';

const [, commands] = /```sh\n(.*?)```/s.exec(
  readFileSync(join(process.argv[2], 'docs/extending/providers.md'), 'utf8'),
);
assert(commands.trim().split('\n').length <= 5);

const server = await startModelServer({ api: 'openai-completions' });
const stateDir = resolve('state');
mkdirSync(stateDir);
const ollama = { ...server.providerConfig, models: [{ id: 'llama3.2', contextWindow: 32_000 }] };
writeFileSync(join(stateDir, 'threadkeep.json'), JSON.stringify({ models: { providers: { ollama } } }));

const running = promisify(exec)(`set -e\n${commands}`, { env: { ...process.env, THREADKEEP_STATE_DIR: stateDir } });
// The first message is long, since a compaction that would not shorten the context is refused.
running.child.stdin.end(`My locker is 4471. ${'It is by the pool. '.repeat(200)}\n/compact\nWhich locker?\n`);
const { stdout } = await running.finally(() => server.close());
assert.match(stdout, /pass 5[^]*^my-provider +\d/m);
assert.match(server.requests.at(-1).messages[0].text, /The user said:\n- My locker is 4471/);
console.log('followed the provider guide');
