import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
// @boundaries-ignore The packaging scripts are no export of their package.
import { COMPILED_IN, entryPoints, manifestIn, ROOT, workspace } from '../../packages/cli/scripts/manifests.js';

test('the package depends on what the workspace needs, in the same ranges', () => {
  // The libraries of the command's packages are in its bundle. Users need only its Node types.
  const ofCommand = ['cli', 'library', 'eval', 'import'].map((name) => workspace.get(`@threadkeep/${name}`));
  const needed = [...workspace.values()].flatMap((folder) =>
    Object.entries(manifestIn(folder).dependencies ?? {}).filter(([name]) =>
      ofCommand.includes(folder) ? name === '@types/node' : !workspace.has(name) && !COMPILED_IN.includes(name),
    ),
  );
  const listed = (pairs) => [...new Set(pairs.map((pair) => pair.join(' ')))].sort();
  expect(listed(Object.entries(manifestIn(ROOT).dependencies))).toEqual(listed(needed));
});

test('the package exports every entry point', () => {
  const expected = entryPoints.map(({ specifier, name }) => [
    specifier.replace('threadkeep', '.'),
    `./app/dist/exports/${name}.js`,
  ]);
  expect(manifestIn(ROOT).exports).toEqual({ ...Object.fromEntries(expected), './package.json': './package.json' });
});

test('importing the library loads no server, channel, database or model client', async () => {
  const args = ['package/light-import.js', '@threadkeep/library'];
  const { stdout } = await promisify(execFile)(process.execPath, args, { cwd: join(ROOT, 'test') });
  expect(stdout).toContain('the import is light');
});
