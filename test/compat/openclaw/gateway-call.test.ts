// OpenClaw's own command against our gateway. `.ci/openclaw` installs it, and runs this in a network namespace.
import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { textOf } from '@threadkeep/transcript';
import { expect, onTestFinished, test } from 'vitest';
import { configFor, finish, modelServer, run, start, stateWith } from '../../support/cli.js';
import { tempDir } from '../../support/files.js';
import { listening, TOKEN } from '../../support/gateway.js';
import { requireLoopbackOnly } from '../../support/namespace.js';

const { THREADKEEP_OPENCLAW: openclaw, THREADKEEP_OPENCLAW_NODE: node = process.execPath } = process.env;

test.skipIf(!openclaw)(
  '"openclaw gateway call" lists, sends to and reads our sessions',
  { timeout: 180_000 },
  async () => {
    requireLoopbackOnly();
    const server = await modelServer({
      respond: ({ messages }) => `Heard ${/apples|pears/.exec(messages.at(-1).text)}.`,
    });
    const dir = stateWith(configFor(server, { gateway: { auth: { token: TOKEN } } }));
    const url = await listening(start(dir, ['gateway', '--port', '0']));
    await run(dir, ['send', 'About apples', '--session', 'orchard']);

    const home = tempDir();
    async function call(method, params) {
      const flags = [
        '--url',
        url,
        '--token',
        TOKEN,
        '--timeout',
        '60000',
        '--json',
        '--params',
        JSON.stringify(params),
      ];
      const child = spawn(node, [openclaw, 'gateway', 'call', method, ...flags], {
        cwd: home,
        env: { PATH: process.env.PATH, HOME: home, OPENCLAW_STATE_DIR: join(home, 'state') },
        stdio: ['ignore', 'pipe', 'pipe'],
      });
      onTestFinished(() => void child.kill('SIGKILL'));
      const { stdout, stderr, code } = await finish(child);
      if (code !== 0) throw new Error(`${method} exited with ${code}: ${stdout}${stderr}`);
      return JSON.parse(stdout);
    }

    const { sessions, nextOffset } = await call('sessions.list', {});
    expect([sessions, nextOffset]).toMatchObject([[{ key: 'agent:main:orchard', agentId: 'main' }], null]);
    const [{ key: sessionKey, sessionId }] = sessions;

    const message = { sessionKey, agentId: 'main', message: 'About pears', owner: true };
    expect(await call('chat.send', { ...message, sessionId, idempotencyKey: 'r1' })).toEqual({
      runId: 'r1',
      status: 'started',
    });
    await expect(call('chat.send', { ...message, sessionId: 'stale', idempotencyKey: 'r2' })).rejects.toThrow(
      'not in the conversation',
    );

    // A command waits for the session's turn.
    await run(dir, ['send', '/help', '--session', 'orchard']);
    const { messages, totalMessages } = await call('chat.history', { sessionKey });
    expect([messages.map(textOf), totalMessages]).toEqual([
      ['About apples', 'Heard apples.', 'About pears', 'Heard pears.'],
      4,
    ]);
  },
);
