// Assembles app/, the tree that ships, from a built workspace.
import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { join } from 'node:path';
import { build } from 'esbuild';
import { copyDeclarations } from './declarations.js';
import { ESM_BUNDLE, tokenizerFile } from './esbuild.js';
import { CLI, COMPILED_IN, entryPoints, manifestIn, packageOf, publishedImport, ROOT, workspace } from './manifests.js';
import { noticesFor } from './notices.js';

const app = join(ROOT, 'app');

/**
 * Keeps our imports of the package's dependencies as imports. A library that is compiled in takes its own with it,
 * since a user's bundler cannot follow what becomes of `require` here.
 * @type {import('esbuild').Plugin}
 */
const dependencies = {
  name: 'dependencies',
  setup(bundler) {
    bundler.onResolve({ filter: /^[^./]/ }, ({ path, importer }) => {
      const name = packageOf(path);
      const isOurs = !importer.slice(ROOT.length).includes('node_modules');
      // It converts the user's schemas, so it must have the user's zod.
      if (path === 'zod/v3' && importer.includes('zod-to-json-schema')) return { path, external: true };
      if (!isOurs || isBuiltin(path) || workspace.has(name) || COMPILED_IN.includes(name)) return undefined;
      return { path: publishedImport(path, importer), external: true };
    });
  },
};

rmSync(app, { recursive: true, force: true });
for (const path of ['dist/bin', 'dist/page', 'dist/tokenizer', 'dist/loader', 'templates'])
  cpSync(join(CLI, path), join(app, path), { recursive: true });

// One build for all entry points, so that they share one copy of each module.
const library = await build({
  ...ESM_BUNDLE,
  absWorkingDir: CLI,
  entryPoints: Object.fromEntries(entryPoints.map(({ name, file }) => [name, file])),
  outdir: join(app, 'dist/exports'),
  plugins: [tokenizerFile, dependencies],
});
copyDeclarations(join(app, 'dist'));

const bundled = [CLI, workspace.get('@threadkeep/storage-kit')].flatMap((folder) =>
  JSON.parse(readFileSync(join(folder, 'dist/bundled.json'), 'utf8')),
);
writeFileSync(join(app, 'THIRD-PARTY.md'), noticesFor([...bundled, ...Object.keys(library.metafile.inputs)]));

// `threadkeep plugins create` links a new plugin to this folder, as its `threadkeep`.
const { name, version } = manifestIn(ROOT);
const exports = Object.fromEntries(
  entryPoints.map((entry) => [entry.specifier.replace(name, '.'), `./dist/exports/${entry.name}.js`]),
);
writeFileSync(
  join(app, 'package.json'),
  JSON.stringify({ name, version, type: 'module', bin: 'dist/bin/threadkeep.js', exports }),
);
