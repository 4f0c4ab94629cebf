// Outside a namespace, a run names its servers by a flag or by OLLAMA_HOST, so that none looks at this machine's ports.
import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { configFor, finish, json, modelServer, run, start, stateWith } from '../support/cli.js';
import { tempDir } from '../support/files.js';
import { gate } from '../support/kernel.js';
import { requireLoopbackOnly } from '../support/namespace.js';
import { chatAnswer, plainServer, refusal } from '../support/plain-server.js';

const KEY = 'sk-the-secret-key-0123456789';
const configIn = (dir) => readFileSync(join(dir, 'threadkeep.json'), 'utf8');

const localServer = (ids, answer = chatAnswer('Here.'), port = 0) =>
  plainServer({ '/v1/models': { body: { data: ids.map((id) => ({ id })) } }, '/v1/chat/completions': answer }, port);

describe('init without a terminal', () => {
  test('takes the key that it finds, and writes a private config that refers to it and nothing else', async () => {
    const hosted = await modelServer({ api: 'anthropic-messages', apiKey: KEY, respond: () => 'Here.' });
    const env = {
      ANTHROPIC_API_KEY: KEY,
      ANTHROPIC_BASE_URL: hosted.providerConfig.baseUrl,
      OLLAMA_HOST: (await localServer([])).url,
    };
    const dir = tempDir();
    // Standard input stays open.
    const { stdout, code } = await finish(start(dir, ['init', '--json'], env));
    expect([code, JSON.parse(stdout)]).toMatchObject([
      0,
      { model: expect.stringMatching(/^anthropic\//), reply: 'Here.', next: ['threadkeep chat', 'threadkeep gateway'] },
    ]);
    expect([readdirSync(dir), hosted.requests.length]).toEqual([['threadkeep.json'], 1]);
    expect(statSync(join(dir, 'threadkeep.json')).mode & 0o777).toBe(0o600);
    expect(configIn(dir)).toContain('apiKey: "${ANTHROPIC_API_KEY}"');
    expect(configIn(dir) + stdout).not.toContain(KEY);
  });
});

describe.skipIf(!process.env.THREADKEEP_NAMESPACE)('init in a network of its own', () => {
  beforeAll(requireLoopbackOnly);

  test('finds a server at its usual port, and says what to pass when there is none', async () => {
    const dir = tempDir();
    expect(await run(dir, ['init', '--yes'])).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/--model.*--base-url/),
    });
    await localServer(['qwen3'], undefined, 1234);
    expect(await json(dir, ['init'])).toMatchObject({ model: 'lm-studio/qwen3' });
    expect((await json(dir, ['send', 'hi'])).replies).toEqual(['Here.']);
  });

  test('names the missing flag when it cannot decide, and replaces a config only with --force', async () => {
    const server = await localServer(['nomic-embed-text', 'org/${SECRET}', 'small']);
    const env = { OLLAMA_HOST: server.url, SECRET: KEY };
    const [empty, taken] = [tempDir(), stateWith('{ /* mine */ }')];
    expect(await Promise.all([run(empty, ['init'], { env }), run(taken, ['init', '--yes'], { env })])).toEqual([
      { code: 2, stdout: '', stderr: expect.stringMatching(/Found ollama\/org.*ollama\/small.*--model.*--yes/) },
      { code: 2, stdout: '', stderr: expect.stringContaining('--force') },
    ]);
    expect([readdirSync(empty), configIn(taken)]).toEqual([[], '{ /* mine */ }']);

    const { model, backupPath } = await json(taken, ['init', '--base-url', server.url, '--yes', '--force'], { env });
    expect([model, readFileSync(backupPath, 'utf8')]).toEqual(['local/org/${SECRET}', '{ /* mine */ }']);
    expect(JSON.stringify(server.requests)).not.toContain(KEY);
  });

  test('a proof that fails or is interrupted leaves the config as it was', async () => {
    const asked = gate();
    const refusing = await localServer(['m'], refusal('Incorrect API key provided', 401));
    const silent = await localServer(['m'], () => (asked.open(), gate().opened));
    const [taken, empty] = [stateWith('{}'), tempDir()];
    const failed = run(taken, ['init', '--force', '--base-url', `${refusing.url}/v1`]);
    const child = start(empty, ['init', '--base-url', `${silent.url}/v1`]);
    await asked.opened;
    child.kill('SIGINT');
    expect([await finish(child), readdirSync(empty)]).toMatchObject([{ code: 130 }, []]);
    expect(await failed).toMatchObject({ code: 1, stderr: expect.stringMatching(/needs an API key.*--api-key-env/) });
    expect([readdirSync(taken), configIn(taken)]).toEqual([['threadkeep.json'], '{}']);
  });

  test('offers to import the OpenClaw that it finds, and proves the imported config', async () => {
    const server = await modelServer();
    const [home, dir] = [tempDir(), tempDir()];
    mkdirSync(join(home, '.openclaw'));
    writeFileSync(
      join(home, '.openclaw/openclaw.json'),
      JSON.stringify(configFor(server, { agents: { entries: { work: {} } } })),
    );
    const env = { HOME: home };
    expect(await run(dir, ['init'], { env })).toMatchObject({ code: 2, stderr: expect.stringContaining('--import') });
    expect(await json(dir, ['init', '--yes'], { env })).toMatchObject({
      importedFrom: join(home, '.openclaw'),
      model: 'double/test',
      reply: 'ok',
    });
    expect(readdirSync(dir)).not.toContain('agents');
  });
});
