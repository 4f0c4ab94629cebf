// Bundles the command into dist/bin. Loading its thousand small modules one by one would take most of its start.
import { cpSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { ESM_BUNDLE, tokenizerFile } from './esbuild.js';
import { entryPoints, LIBRARY, reexport } from './manifests.js';

const tokenizer = (/** @type {string} */ file) =>
  fileURLToPath(new URL(file, import.meta.resolve('@threadkeep/tokenizer')));

for (const folder of ['bin', 'tokenizer', 'page', 'loader', 'exports'])
  rmSync(`dist/${folder}`, { recursive: true, force: true });

const command = await build({
  ...ESM_BUNDLE,
  entryPoints: {
    'bin/threadkeep': 'dist/main.js',
    'loader/resolve-hook': join(LIBRARY, 'dist/loader/resolve-hook.js'),
  },
  outdir: 'dist',
  chunkNames: 'bin/[name]-[hash]',
  define: { __filename: 'import.meta.url' },
  // Names stay, and lines stay short, for the sake of stack traces.
  minifyWhitespace: true,
  lineLimit: 160,
  plugins: [tokenizerFile],
});

for (const file of ['load-encoding.cjs', 'o200k.json']) cpSync(tokenizer(file), `dist/tokenizer/${file}`);

for (const path of ['dist/page', 'dist/loader/openclaw-sdk.js']) cpSync(join(LIBRARY, path), path, { recursive: true });

// The command gives plugins the entry points that lie beside it, as they do in the published package.
mkdirSync('dist/exports');
for (const { specifier, name } of entryPoints)
  for (const extension of ['js', 'd.ts'])
    writeFileSync(
      `dist/exports/${name}.${extension}`,
      reexport(name, `@threadkeep/library${specifier.replace('threadkeep', '')}`),
    );

// The package's licence notices are made from this list.
const vocabulary = relative('.', createRequire(tokenizer('index.js')).resolve('tiktoken/encoders/o200k_base.json'));
writeFileSync('dist/bundled.json', JSON.stringify([...Object.keys(command.metafile.inputs), vocabulary]));
