import { execFile } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { configFor, json, modelServer, run, stateWith } from '../../support/cli.js';
import { LONG } from '../../support/kernel.js';

const TSC = fileURLToPath(new URL('../../../node_modules/.bin/tsc', import.meta.url));

function withPlugin(files, config = {}) {
  const dir = stateWith({ ...config, plugins: { load: { paths: ['./theirs'] }, ...config.plugins } });
  mkdirSync(join(dir, 'theirs'));
  const manifest = {
    id: 'theirs',
    configSchema: {
      type: 'object',
      additionalProperties: false,
      properties: { greeting: { type: 'string', default: 'Hello' } },
    },
  };
  const all = {
    'openclaw.plugin.json': JSON.stringify(manifest),
    'package.json': '{ "type": "module", "openclaw": { "extensions": ["./entry.ts"] } }',
    ...files,
  };
  for (const [name, text] of Object.entries(all)) writeFileSync(join(dir, 'theirs', name), text);
  return dir;
}

const PROVIDER = {
  'entry.ts': `import { definePluginEntry, type OpenClawPluginApi } from 'openclaw/plugin-sdk/plugin-entry';
    import { count } from './count.js';
    import manifest from './openclaw.plugin.json';
    export default definePluginEntry({ id: 'theirs', name: 'Theirs', register(api: OpenClawPluginApi) {
      api.logger.info(manifest.id);
      api.registerCompactionProvider({ id: 'theirs', label: 'Theirs', summarize: async ({ messages }) => api.pluginConfig.greeting + count(messages) });
    } });`,
  'count.ts': 'export const count = (items: unknown[]): string => ` to ${items.length} messages`;',
};

test('a TypeScript provider written for OpenClaw loads unchanged, with its manifest’s config', async () => {
  const dir = withPlugin(PROVIDER, configFor(await modelServer()));
  await json(dir, ['send', LONG]);
  await json(dir, ['send', '/compact', '--provider', 'theirs']);
  expect((await json(dir, ['sessions', 'show', 'main', '--context'])).messages[0].summary).toContain(
    'Hello to 2 messages',
  );
});

test.each([
  [
    { 'entry.ts': 'export default (api) => api.registerHttpRoute({})' },
    {},
    /"theirs".*api\.registerHttpRoute, which Threadkeep lacks/,
  ],
  [
    { 'entry.ts': 'export default (api) => api.runtime.state.resolveStateDir()' },
    {},
    /api\.runtime\.state\.resolveStateDir/,
  ],
  [
    { 'entry.ts': 'import { runEmbedded } from "openclaw/plugin-sdk/agent"; export default runEmbedded' },
    {},
    /runEmbedded/,
  ],
  [PROVIDER, { plugins: { entries: { theirs: { config: { greeting: 1 } } } } }, /theirs\.config\.greeting/],
])('what it lacks or gets wrong is named: %#', async (files, config, reason) => {
  expect(await run(withPlugin(files, config), ['send', 'hi'])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(reason),
  });
});

test.each(['provider', 'channel'])(
  'a scaffolded %s loads, and passes its own test and the type checker',
  async (kind) => {
    const dir = stateWith({});
    const { path } = await json(dir, ['plugins', 'create', 'mine', '--kind', kind]);
    expect((await promisify(execFile)(process.execPath, ['--test'], { cwd: path, env: {} })).stdout).toMatch(
      /pass [1-9]/,
    );
    await promisify(execFile)(TSC, ['--project', join(path, 'jsconfig.json')]);
    expect((await json(dir, ['plugins', 'list', '--plugin', 'mine'])).plugins.at(-1).name).toBe('mine');
    expect((await run(dir, ['plugins', 'create', 'mine'])).stderr).toContain('not empty');
    if (kind === 'provider')
      expect(readFileSync(join(path, 'index.js'), 'utf8').trimEnd().split('\n').length).toBeLessThanOrEqual(15);
  },
);

test('a provider scaffolded in TypeScript passes its own test and the type checker, in 40 lines', async () => {
  const dir = stateWith({});
  const { path } = await json(dir, ['plugins', 'create', 'mine', '--typescript']);
  const exec = promisify(execFile);
  const [{ stdout }] = await Promise.all([
    exec(process.execPath, ['--test'], { cwd: path, env: {} }),
    exec(TSC, ['--project', path]),
  ]);
  expect(stdout).toMatch(/pass 5/);
  expect(readFileSync(join(path, 'index.ts'), 'utf8').split('\n').length).toBeLessThanOrEqual(40);
});
