import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
// @boundaries-ignore The packaging scripts are no export of their package.
import { entryPoints } from '../../packages/cli/scripts/manifests.js';
import { tempDir } from '../support/files.js';
import { exportedNames } from './exported-names.js';
import { folder, referencePages } from './reference.js';

const root = fileURLToPath(new URL('../..', import.meta.url));
const read = (...path) => readFileSync(join(root, ...path), 'utf8');
const filesIn = (path, ending) =>
  readdirSync(join(root, path), { recursive: true }).flatMap((name) =>
    name.endsWith(ending) ? [join(path, name)] : [],
  );

test('the generated reference is current; if not, run "npm run docs"', async () => {
  for (const [name, text] of Object.entries(await referencePages()))
    expect(readFileSync(join(folder, name), 'utf8')).toBe(text);
});

test('every link in the manual leads to a page and a heading', () => {
  const anchorsOf = (page) =>
    [...read(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const broken = ['README.md', ...filesIn('docs', '.md')].flatMap((page) =>
    [...read(page).matchAll(/\]\(([^)#:]*)(?:#([^)]*))?\)/g)].flatMap(([link, file, anchor]) => {
      const target = file ? join(dirname(page), file) : page;
      return existsSync(join(root, target)) && (!anchor || anchorsOf(target).includes(anchor))
        ? []
        : [`${page}: ${link}`];
    }),
  );
  expect(broken).toEqual([]);
});

/** The names that an entry point re-exports one by one. Any other form of export fails, since it would go unlisted. */
function namesListedIn(file) {
  const source = read(file);
  const lists = [...source.matchAll(/^export (?:type )?\{([^}]*)\}/gm)];
  expect(source.match(/^export\b/gm)).toHaveLength(lists.length);
  return lists.flatMap(([, list]) => list.match(/\w+/g)).filter((word) => word !== 'type');
}

test('every public name has an editor hover, and a new one shows up in review', async () => {
  const names = [];
  for (const name of ['sdk', 'channel', 'transcript', 'testkit']) {
    const exported = (file) =>
      [...read(file).matchAll(/^export (?:type )?\* from '(.*)\.js'/gm)].flatMap(([, path]) => [
        join(dirname(file), `${path}.ts`),
        ...exported(join(dirname(file), `${path}.ts`)),
      ]);
    const packages = name === 'transcript' ? [name, 'conventions', 'summarize', 'formats'] : [name];
    const declarations = packages
      .flatMap((each) => exported(`packages/${each}/src/index.ts`))
      .flatMap((file) => [
        ...read(file).matchAll(/(\*\/\n)?^export (?:async )?(?:function\*?|const|class|interface|type) (\w+)/gm),
      ]);
    expect(declarations.flatMap(([, comment, identifier]) => (comment ? [] : [identifier]))).toEqual([]);
    const declared = declarations.map(([, , identifier]) => identifier);
    const published = name === 'transcript' ? namesListedIn('packages/threadkeep/src/exports/transcript.ts') : declared;
    expect(declared).toEqual(expect.arrayContaining(published));
    names.push(`threadkeep/${name}`, ...published.map((identifier) => `  ${identifier}`).sort());
  }
  await expect(`${names.join('\n')}\n`).toMatchFileSnapshot('public-names.txt');
});

test('the API reference has every name that an entry point exports', async () => {
  for (const { file } of entryPoints)
    expect([...exportedNames(file).keys()]).toEqual(expect.arrayContaining(Object.keys(await import(file))));
});

test('the API reference has every event', () => {
  const events = ['events', 'turn-events'].flatMap((file) =>
    read(`packages/sdk/src/${file}.ts`).match(/\btype: '\w+'( \| '\w+')*/g),
  );
  expect(events.filter((event) => !read('docs/reference/api-sdk.md').includes(event))).toEqual([]);
});

test('no declaration in the API reference is cut short, or built from a type of ours that is not shown', () => {
  const blocks = filesIn('docs/reference', '.md')
    .filter((page) => page.includes('api-'))
    .flatMap((page) => [...read(page).matchAll(/^```ts\n([^]*?)^```$/gm)].map(([, code]) => code));
  const declarations = blocks.join('').replace(/^(?=function|const|class|abstract)/gm, 'declare ');
  const cwd = tempDir();
  writeFileSync(join(cwd, 'api.d.ts'), declarations);
  const tsc = join(root, 'node_modules/typescript/bin/tsc');
  const { stdout } = spawnSync(process.execPath, [tsc, '--noEmit', '--lib', 'esnext,dom', 'api.d.ts'], {
    cwd,
    encoding: 'utf8',
  });
  expect(stdout.match(/error TS1\d{3}:.*/g)).toBeNull();
  const unknown = new Set(stdout.match(/(?<=Cannot find name ')\w+/g));
  // Node declares these.
  expect([...unknown].sort()).toEqual(['Buffer', 'IncomingHttpHeaders']);
});

test('the main names have an example on their hover', () => {
  const names = new Map(entryPoints.flatMap(({ file }) => [...exportedNames(file)]));
  const main =
    'createKernel openThreadkeep withThreadkeep recallTools definePlugin defineTool summarizeWithModel scriptedModel startModelServer memoryStorage providerSuite storageSuite';
  expect(main.split(' ').filter((name) => !names.get(name).comment.includes('@example'))).toEqual([]);

  const methods = { Host: ['handle'], PluginApi: ['on', 'registerCompactionProvider', 'registerTool'] };
  for (const [owner, members] of Object.entries(methods))
    for (const member of members)
      expect(names.get(owner).code).toMatch(new RegExp(String.raw`@example((?!\*/)[^])*\*/\s+${member}[(<]`));
});
