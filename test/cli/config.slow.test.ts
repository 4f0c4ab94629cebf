import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { json, run, stateWith } from '../support/cli.js';
import { tempDir } from '../support/files.js';

function write(dir, path, text) {
  mkdirSync(dirname(join(dir, path)), { recursive: true });
  writeFileSync(join(dir, path), text);
}

describe('the config file', () => {
  const text = `// Comments and trailing commas are fine.
{
  browser: { token: '\${UNRELATED}' },
  models: { providers: { local: { baseUrl: 'http://127.0.0.1:1/v1', models: [{ id: 'small', contextWindow: 9000 }] } } },
  agents: { defaults: { model: '\${MODEL}', heartbeat: { every: '0m' } }, },
}`;

  test('is JSON5 with variables, tolerates OpenClaw’s keys, and may be saved on Windows', async () => {
    const dir = tempDir();
    write(dir, 'openclaw.json', `\ufeff${text.replaceAll('\n', '\r\n')}`);
    const { stdout, stderr } = await run(dir, ['status', '--json'], { env: { MODEL: 'local/small' } });
    expect([JSON.parse(stdout), stderr]).toMatchObject([{ model: 'local/small', budget: { contextWindow: 9000 } }, '']);
    write(dir, 'threadkeep.json', '{}');
    expect((await json(dir, ['status'])).model).toBeUndefined();
  });

  test.each([
    ['{ session: { store: "${STORE}" } }', /session\.store needs the environment variable STORE/],
    ['{ session: { dmscope: "main" } }', /session\.dmscope is not a setting; rename it to "dmScope"/],
    ['{ agents: { defaults: { compaction: { keepRecentToken: 5 } } } }', /rename it to "keepRecentTokens"/],
    ['{ compaction: {} }', /belongs at agents\.defaults\.compaction/],
    ['{ session: { reset: { atHour: 25 } } }', /session\.reset\.atHour: .*<=23.*threadkeep\.json/],
    ['{ session: { dmScope: "each" } }', /session\.dmScope: .*"per-peer"/],
    ['{ plugins: { entries: { compacton: { enabled: false } } } }', /rename it to "compaction"/],
    ['{ session: \n{', /threadkeep\.json: JSON5: .* 2:2/],
    ['[]', /does not hold an object/],
  ])('names the mistake %#', async (config, message) => {
    expect(await run(stateWith(config), ['status'])).toEqual({
      code: 1,
      stdout: '',
      stderr: expect.stringMatching(message),
    });
  });

  test('--state-dir wins over the environment', async () => {
    const named = tempDir();
    expect((await json(tempDir(), ['sessions', '--state-dir', named])).path).toBe(
      join(named, 'agents/main/sessions/sessions.json'),
    );
  });
});

describe('third-party plugins', () => {
  const greeter = (name) => `import { definePlugin, z } from 'threadkeep/sdk';
export default definePlugin({
  name: '${name}',
  options: z.object({ greeting: z.string().default('hello') }),
  setup: (api) => api.registerCommand({ name: '${name}', description: '', run: () => api.options.greeting }),
});`;

  test('load from a file, a folder or a package, with their options', async () => {
    const dir = stateWith({
      plugins: {
        load: { paths: ['./one.mjs', 'two', '@me/three'] },
        entries: { one: { config: { greeting: 'hej' } }, four: {}, two: { enabled: false } },
      },
    });
    write(dir, 'one.mjs', greeter('one'));
    for (const [folder, name] of [
      ['two', 'two'],
      ['node_modules/@me/three', 'three'],
      ['node_modules/four', 'four'],
    ]) {
      write(
        dir,
        `${folder}/package.json`,
        JSON.stringify({ type: 'module', exports: { '.': { import: './lib.js' } } }),
      );
      write(dir, `${folder}/lib.js`, greeter(name));
    }
    expect((await json(dir, ['send', '/one'])).replies).toEqual(['hej']);
    expect((await json(dir, ['send', '/help'])).replies[0].match(/^\/(one|two|three|four)\b/gm)).toEqual([
      '/four',
      '/one',
      '/three',
    ]);
  });

  test.each([
    ['is missing', undefined, /"\.\/bad\.mjs": there is no such file/],
    ['throws on import', 'throw new Error("boom")', /"\.\/bad\.mjs": boom/],
    ['exports no plugin', 'export default 5', /"\.\/bad\.mjs": its default export is not a plugin/],
    ['is incompatible', 'export default { name: "bad", kernel: "^9", setup() {} }', /"bad" needs kernel/],
  ])('one that %s is named', async (_, source, message) => {
    const dir = stateWith({ plugins: { load: { paths: ['./bad.mjs'] } } });
    if (source) write(dir, 'bad.mjs', source);
    expect(await run(dir, ['send', 'hi'])).toMatchObject({ code: 1, stderr: expect.stringMatching(message) });
  });
});
