import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { until } from '../../support/kernel.js';
import { bootMcp, httpServer, isRunning, stdioServer } from './support.js';

const waiting = (startWaitMs) => ({ config: { plugins: { entries: { mcp: { config: { startWaitMs } } } } } });

describe('an MCP server’s process', () => {
  test('has a clean environment, may change its tools, keeps them when it dies, and ends with the kernel', async () => {
    vi.stubEnv('OPENAI_API_KEY', 'not-for-servers');
    onTestFinished(() => vi.unstubAllEnvs());
    const server = stdioServer('', { env: { LEVEL: 3 } });
    const { kernel, use, say, offered } = await bootMcp({ own: server.config });
    const { text } = await use('own__env');
    expect(text).toContain('"LEVEL":"3"');
    expect(text).not.toContain('not-for-servers');
    const tools = offered();
    expect(tools).toEqual(['own__die', 'own__env', 'own__grow', 'own__pid']);

    expect(await use('own__die')).toMatchObject({ isError: true, text: expect.stringContaining('exited with code 3') });
    await say('hi');
    expect(offered()).toEqual(tools);
    await until(() => expect(server.pids()).toHaveLength(2));
    expect((await use('own__pid')).text).toBe(String(server.pids()[1]));
    expect(offered()).toEqual(tools);

    await use('own__grow');
    await until(async () => expect((await say('hi')) && offered()).toContain('own__grown'));
    await kernel.close();
    expect(server.pids().filter(isRunning)).toEqual([]);
  });

  test('that never answers is waited for once, and is ended even behind a shell', async () => {
    const [mute, healthy] = [stdioServer('mute'), await httpServer()];
    const wrapped = { command: 'sh', args: ['-c', '"$@"; true', 'sh', mute.config.command, ...mute.config.args] };
    const { kernel, use } = await bootMcp({ mute: wrapped, docs: healthy.config }, waiting(200));
    await until(async () => expect((await use('docs__echo')).isError).toBe(false));
    await until(() => expect(mute.pids()).toHaveLength(1));

    // With the timers stopped, a second wait would never end.
    vi.useFakeTimers({ toFake: ['setTimeout'] });
    await kernel.prepareTools(await kernel.resolve()).finally(() => vi.useRealTimers());
    await kernel.close();
    await until(() => expect(mute.pids().filter(isRunning)).toEqual([]));
  });

  test('doctor gives each server’s state, with its last words made safe', async () => {
    const crash = stdioServer('crash', { env: { LOGIN: 'open-sesame' } }).config;
    crash.args.push('--api-key', 'by-flag');
    const { doctor } = await bootMcp({
      docs: (await httpServer()).config,
      crash,
      absent: { command: '/no/such/program' },
      off: { enabled: false },
      signed: { url: 'http://127.0.0.1/unused', auth: 'oauth' },
    });
    expect(await doctor()).toEqual([
      'info: MCP server "docs" is up, and offers the owner 1 of its 1 tools.',
      'error: MCP server "crash" is down: it exited with code 1. It last wrote: bad login [redacted] --api-key [redacted]',
      'error: MCP server "absent" is down: spawn /no/such/program ENOENT',
      'info: MCP server "off" is turned off.',
      expect.stringMatching(/^error: MCP server "signed" cannot be used: .*OAuth/),
    ]);
  });
});
