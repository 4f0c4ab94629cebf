import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { configFor, json, modelServer, run, stateWith } from '../support/cli.js';

const PACKAGE = '@me/threadkeep-greeter';
const SOURCE = `import { writeFileSync } from 'node:fs';
import { definePlugin, z } from 'threadkeep/sdk';
writeFileSync('imported', '');
export default definePlugin({
  name: 'greeter',
  options: z.object({ greeting: z.string().default('hello') }),
  setup: (api) => api.registerCommand({ name: 'greet', description: '', run: () => api.options.greeting }),
});`;
const byName = { paths: [PACKAGE] };
const byPath = { paths: [`./node_modules/${PACKAGE}`] };

function installed(plugins, rest = {}) {
  const dir = stateWith({ plugins, ...rest });
  const folder = join(dir, 'node_modules', PACKAGE);
  mkdirSync(join(folder, 'dist'), { recursive: true });
  writeFileSync(join(folder, 'package.json'), JSON.stringify({ name: PACKAGE, type: 'module', main: 'dist/lib.js' }));
  writeFileSync(join(folder, 'dist/lib.js'), SOURCE);
  return dir;
}
const loaded = async (dir) => (await json(dir, ['plugins', 'list'])).plugins.map(({ name }) => name);

describe('a plugin whose package has another name', () => {
  const hej = { config: { greeting: 'hej' } };

  test.each([
    { entries: { [PACKAGE]: hej } },
    { load: byPath, entries: { [PACKAGE]: hej } },
    { entries: { greeter: hej, [PACKAGE]: {} } },
  ])('takes its options under either: %j', async (plugins) => {
    const { stdout, stderr } = await run(installed(plugins), ['send', '/greet']);
    expect([stdout.trim(), stderr]).toEqual(['hej', '']);
  });

  test.each([
    [{ [PACKAGE]: hej, greeter: hej }, /both for plugin "greeter"/],
    [{ [PACKAGE]: { config: { greeting: 5 } } }, /greeting: .*string/],
    [{ [PACKAGE]: { config: { greting: 'hej' } } }, /rename it to "greeting"/],
    [{ [PACKAGE]: { config: { greeting: '${UNSET}' } } }, /needs the environment variable UNSET/],
    [{ '@threadkeep/runner': { config: { maxSteps: 0 } } }, /maxSteps/],
  ])('has wrong options refused: %j', async (entries, message) => {
    expect(await run(installed({ entries }), ['send', 'hi'])).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(message),
    });
  });

  test.each([byName, byPath])('is turned off, and never imported, by its package’s name: %j', async (load) => {
    const dir = installed({ load, entries: { [PACKAGE]: { enabled: false }, greeter: { enabled: true } } });
    expect(await loaded(dir)).not.toContain('greeter');
    expect(existsSync(join(dir, 'imported'))).toBe(false);
  });
});

describe('the command', () => {
  test.each([
    [{ allow: ['telegram'] }, false],
    [{ allow: ['greeter'] }, true],
    [{ allow: [PACKAGE] }, true],
    [{ allow: ['greeter'], deny: [PACKAGE] }, false],
    [{ deny: ['Greeter'] }, false],
    [{ enabled: false }, false],
  ])('with plugins %j, runs the user’s plugin: %s', async (switches, runs) => {
    const names = await loaded(installed({ load: byPath, ...switches }));
    expect([names.includes('greeter'), names.includes('runner')]).toEqual([runs, true]);
  });

  test('takes a bundled plugin out by plugins.deny, and refuses a misspelt name there', async () => {
    expect(await loaded(stateWith({ plugins: { deny: ['telegram', 'voice-call'] } }))).not.toContain('telegram');
    expect((await run(stateWith({ plugins: { deny: ['telegarm'] } }), ['status'])).stderr).toContain('"telegram"');
  });

  test('doctor names each ignored key and no other, and fails on a restriction that nothing enforces', async () => {
    const config = configFor(await modelServer(), {
      tools: { deny: ['write'], web: { search: { enabled: false } } },
      browser: { enabled: false, headless: true },
      session: { dmScope: 'main', scope: 'global', identityLinks: { a: ['sms:1'] } },
      cron: { sessionRetention: '2d', maxConcurrentRuns: 2 },
      agents: {
        defaults: {
          heartbeat: { every: '1h', target: 'last', activeHours: { start: '08:00' }, ackMaxChars: 9 },
          models: { 'a/b': { streaming: false } },
        },
        list: [{ id: 'main', name: 'Me', tools: { profile: 'coding' } }],
      },
    });
    const entries = {
      [PACKAGE]: { config: { greeting: 'hej' } },
      routing: { config: { x: 1 } },
      recall: {},
      matrix: {},
    };
    const { findings } = await json(installed({ allow: ['greeter'], slots: { memory: 'none' }, entries }, config), [
      'doctor',
    ]);
    expect(findings.flatMap(({ message }) => message.replace(/ in .* ignored\.$/, '').split(', ')).sort()).toEqual([
      'agents.defaults.heartbeat.ackMaxChars',
      'agents.defaults.models.a/b.streaming',
      'agents.list.0.name',
      'browser.enabled',
      'browser.headless',
      'cron.maxConcurrentRuns',
      'plugins.entries.matrix',
      'plugins.entries.routing.config.x',
      'session.scope',
      'tools.web.search.enabled',
    ]);
    expect(await run(stateWith({ tools: { byProvider: { a: {} } } }), ['doctor'])).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/error: .*tools\.byProvider.*tools\.deny/),
    });
  });

  test('cleans one store under a config with restrictions', async () => {
    const dir = stateWith({ tools: { deny: ['write'] }, session: { sendPolicy: { default: 'deny' } } });
    writeFileSync(join(dir, 'sessions.json'), JSON.stringify({ 'agent:main:main': { sessionId: 'a', updatedAt: 1 } }));
    expect(await json(dir, ['sessions', 'cleanup', '--store', 'sessions.json'])).toMatchObject({ beforeCount: 1 });
  });
});

test.each(['export main', 'erase main --yes', 'show main', 'search apples', 'resume', 'usage'])(
  'sessions %s refuses --store, which it would not use',
  async (command) => {
    expect(await run(stateWith({}), ['sessions', '--store', 'sessions.json', ...command.split(' ')])).toMatchObject({
      code: 2,
      stdout: '',
      stderr: expect.stringContaining('does not take --store'),
    });
  },
);
