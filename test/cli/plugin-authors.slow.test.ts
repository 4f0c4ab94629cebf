import { execFile } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { json, MAIN_JS, run, start, stateWith } from '../support/cli.js';
import { tempDir } from '../support/files.js';
import { listening, openSocket, TOKEN } from '../support/gateway.js';
import { boot, compactionConfig, LONG, plugin, until, words } from '../support/kernel.js';

const exec = promisify(execFile);

const BROKEN = `interface Params { nope: { text: string } }
function pick(params: Params) {
  return params.nope.text;
}
export default { id: 'bad', register: (api) => api.registerCompactionProvider({ id: 'bad', label: 'Bad', summarize: pick }) };`;

test.each([['compact'], ['replay', '--context-window', '16000'], ['eval']])(
  '%s shows the line at which a provider threw',
  async (...command) => {
    const dir = stateWith({});
    const chat = Array.from({ length: 40 }, (_, index) => ({
      role: index % 2 ? 'assistant' : 'user',
      content: words(900, `fact${index}`),
    }));
    writeFileSync(join(dir, 'chat.json'), JSON.stringify(chat));
    writeFileSync(join(dir, 'bad.ts'), BROKEN);
    const { stderr } = await run(dir, [...command, 'chat.json', '--plugin', 'bad.ts', '--provider', 'bad']);
    expect(stderr).toMatch(/"bad" failed: Cannot read.*\n +at .*pick.*bad\.ts:3:/);
  },
);

test('a provider’s stack is logged once, and is not sent to the chat', async () => {
  const summarize = ({ nope }) => nope.text;
  const app = await boot({
    config: compactionConfig({ provider: 'bad' }),
    extra: [plugin('bad', (api) => api.registerCompactionProvider({ id: 'bad', label: 'Bad', summarize }))],
  });
  for (const text of [LONG, '/compact', LONG, '/compact']) await app.say(text);
  expect(app.logs.filter((line) => line.includes('"bad" failed')).length).toBeGreaterThan(1);
  expect(app.logs.filter((line) => line.includes('plugin-authors'))).toHaveLength(1);
  expect(JSON.stringify(app.deliveries)).not.toContain('plugin-authors');
});

test.each(['mjs', 'ts'])(
  'a gateway loads a plugin again when it or a file that it imports is edited: %s',
  async (extension) => {
    const dir = stateWith({
      gateway: { port: 0, auth: { token: TOKEN } },
      plugins: { load: { paths: [`linked/hi.${extension}`] } },
    });
    symlinkSync(tempDir(), join(dir, 'linked'));
    const save = (name, text) => writeFileSync(join(dir, 'linked', `${name}.${extension}`), text);
    const source = (greeting) => `import { name } from './name.${extension}';
    export default { name: 'hi', setup: (api) => api.registerCommand({ name: 'hi', description: 'Greets', run: () => '${greeting} ' + name }) };`;
    save('name', `export const name = 'Ada';`);
    save('hi', source('Hello'));
    const child = start(dir, ['gateway']);
    const client = await openSocket(await listening(child));
    const says = (text) => until(async () => expect(JSON.stringify(await client.chat('main', '/hi'))).toContain(text));

    await says('Hello Ada');
    save('name', `export const name = 'Bo';`);
    await says('Hello Bo');
    save('name', 'export const name = ;');
    await until(() => expect(child.log).toContain('not applied'));
    await says('Hello Bo');
    save('name', `export const name = 'Cy';`);
    await says('Hello Cy');
    save('hi', source('Goodbye'));
    await says('Goodbye Cy');
  },
);

test.each([[[]], [['--typescript']], [['--kind', 'channel']]])(
  'a scaffold is packed, installed and loaded as it is: %j',
  async (flags) => {
    const { path } = await json(stateWith({}), ['plugins', 'create', 'mine', ...flags]);
    const app = stateWith({ plugins: { load: { paths: ['mine'] } } });
    const npm = (cwd, ...args) =>
      exec('npm', [...args, '--offline', '--no-audit', '--silent'], {
        cwd,
        env: { PATH: process.env.PATH, HOME: app },
      });
    const tarball = (await npm(path, 'pack')).stdout.trim();
    writeFileSync(join(app, 'package.json'), '{}');
    await npm(app, 'install', join(path, tarball));

    const home = dirname(dirname(dirname(MAIN_JS)));
    const installed = join(app, 'node_modules/mine');
    expect(readFileSync(join(installed, 'package.json'), 'utf8')).not.toContain(home);
    expect(readdirSync(installed)).not.toContain('index.test.js');
    expect((await json(app, ['plugins', 'list'])).plugins.at(-1).name).toBe('mine');
    // An app that has Threadkeep imports it with no loader.
    symlinkSync(home, join(app, 'node_modules/threadkeep'));
    const program = `import plugin from 'mine'; console.log(plugin.name ?? plugin.id)`;
    expect((await exec(process.execPath, ['--input-type=module', '-e', program], { cwd: app })).stdout).toBe('mine\n');
  },
);

test('a plugin’s folder is loaded from its source, and not from an older build', async () => {
  const dir = stateWith({});
  const { path } = await json(dir, ['plugins', 'create', 'mine', '--typescript']);
  mkdirSync(join(path, 'dist'));
  writeFileSync(join(path, 'dist/index.js'), `export default { name: 'old', setup() {} };`);
  expect((await json(dir, ['plugins', 'list', '--plugin', 'mine'])).plugins.at(-1).name).toBe('mine');
});
