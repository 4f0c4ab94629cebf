import { spawn } from 'node:child_process';
import { readFileSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { configFor, finish, modelServer, run, start, stateWith } from '../../support/cli.js';
import { tempDir } from '../../support/files.js';
import { listening } from '../../support/gateway.js';
import { until } from '../../support/kernel.js';
import { freePort } from '../../support/ports.js';
import { bootMcp, caller, isRunning, stdioServer } from './support.js';

const folder = process.env.THREADKEEP_MCP_SERVERS;
const script = (name) => join(folder, `node_modules/@modelcontextprotocol/server-${name}/dist/index.js`);
const overStdio = (name, ...args) => ({ command: process.execPath, args: [script(name), ...args] });

async function everythingOverHttp(mode, port) {
  const child = spawn(process.execPath, [script('everything'), mode], { env: { PORT: port }, stdio: 'ignore' });
  onTestFinished(() => void child.kill('SIGKILL'));
  await until(() => fetch(`http://127.0.0.1:${port}/`));
  return child;
}

/** A state directory whose model calls the tool that a message names. A busy machine may start a server slowly. */
async function stateFor(servers, api = 'openai-completions') {
  const model = await modelServer({ api, respond: caller });
  const plugins = { entries: { mcp: { config: { startWaitMs: 30_000 } } } };
  const dir = stateWith(configFor(model, { mcp: { servers }, plugins, gateway: { port: 0 } }));
  async function send(tool, args = {}) {
    const { stdout, stderr, code } = await run(dir, ['send', `${tool} ${JSON.stringify(args)}`]);
    expect([stderr, code]).toEqual(['', 0]);
    return stdout.trim();
  }
  return { dir, send, model };
}

describe.skipIf(!folder)('the reference MCP servers', () => {
  test.each(['openai-completions', 'openai-responses', 'anthropic-messages', 'google-generative-ai'])(
    'work from send, with a model that speaks %s',
    async (api) => {
      const files = realpathSync(tempDir());
      const { send, model } = await stateFor(
        { files: overStdio('filesystem', files), all: overStdio('everything') },
        api,
      );
      await send('files__write_file', { path: join(files, 'a.txt'), content: 'kept' });
      expect(readFileSync(join(files, 'a.txt'), 'utf8')).toBe('kept');
      await send('all__get-tiny-image');
      expect(JSON.stringify(model.requests.at(-1).body)).toContain('iVBORw0KGgo');
    },
  );

  test('work in a gateway, over each transport', async () => {
    const files = realpathSync(tempDir());
    const [httpPort, ssePort] = [await freePort(), await freePort()];
    await Promise.all([everythingOverHttp('streamableHttp', httpPort), everythingOverHttp('sse', ssePort)]);
    const { dir, send } = await stateFor({
      files: overStdio('filesystem', files),
      stdio: overStdio('everything'),
      http: { url: `http://127.0.0.1:${httpPort}/mcp`, transport: 'streamable-http' },
      sse: { url: `http://127.0.0.1:${ssePort}/sse` },
    });
    await listening(start(dir, ['gateway']));
    for (const name of ['stdio', 'http', 'sse']) expect(await send(`${name}__get-sum`, { a: 2, b: 3 })).toMatch(/is 5/);
    expect(await send('files__read_text_file', { path: join(dir, 'threadkeep.json') })).toMatch(/Access denied/);
    expect(await send('http__get-structured-content', { location: 'Chicago' })).toMatch(/^\{"temperature"[^\n]*$/);
    const [, uri] = /"uri":"([^"]+)"/.exec(await send('stdio__resources_list'));
    expect(await send('stdio__resources_read', { uri })).toContain(`[${uri}]\n#`);
    const { stdout, code } = await run(dir, ['doctor']);
    expect([code, stdout.match(/ is up, /g).length]).toEqual([0, 4]);
  });

  test.each([
    ['streamableHttp', 'mcp'],
    ['sse', 'sse'],
  ])('a call fails as soon as its %s server dies, and the next reaches its successor', async (mode, path) => {
    const port = await freePort();
    const first = await everythingOverHttp(mode, port);
    const { use, offered } = await bootMcp({ all: { url: `http://127.0.0.1:${port}/${path}` } });
    await use('all__echo {"message":"one"}');
    const tools = offered();
    const running = use('all__trigger-long-running-operation {"duration":50}');
    setTimeout(() => first.kill('SIGKILL'), 500);
    expect((await running).text).toMatch(/^MCP server "all" failed: (?!no answer)/);
    await everythingOverHttp(mode, port);
    expect([(await use('all__echo {"message":"two"}')).text, offered()]).toEqual(['Echo: two', tools]);
  });
});

describe.skipIf(!folder)('the command and its MCP servers', () => {
  test('send starts a server, and commands that only read do not', async () => {
    const server = stdioServer();
    const { dir, send } = await stateFor({ own: server.config });
    const pid = Number(await send('own__pid'));
    for (const command of ['sessions', 'status', 'replay']) expect((await run(dir, [command])).code).toBe(0);
    expect([server.pids(), isRunning(pid)]).toEqual([[pid], false]);
  });

  test('a gateway listens while a server hangs, and leaves no process after SIGTERM', async () => {
    const servers = [stdioServer('mute'), stdioServer()];
    const { dir } = await stateFor({ mute: servers[0].config, own: servers[1].config });
    const gateway = start(dir, ['gateway']);
    await listening(gateway);
    const pids = () => servers.flatMap((server) => server.pids());
    await until(() => expect(pids()).toHaveLength(2));
    gateway.kill('SIGTERM');
    expect([(await finish(gateway)).code, pids().filter(isRunning)]).toEqual([0, []]);
  });
});
