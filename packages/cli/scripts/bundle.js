// Bundles the command into dist/bin. Loading its thousand small modules one by one would take most of its start.
import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';
import { build } from 'esbuild';
import { ESM_BUNDLE, tokenizerFile } from './esbuild.js';
import { entryPoints, LIBRARY, reexport } from './manifests.js';

const tokenizer = (/** @type {string} */ file) =>
  fileURLToPath(new URL(file, import.meta.resolve('@threadkeep/tokenizer')));

/**
 * Code that gives these bytes. They are compressed because Node keeps a module's source in memory.
 * @param {Buffer | string} bytes
 */
const embedded = (bytes) =>
  `require('node:zlib').gunzipSync(Buffer.from('${gzipSync(bytes).toString('base64')}', 'base64'))`;

/**
 * Puts tiktoken's wasm and vocabulary into the code. It looks for the wasm on disk, where a user's bundle has none.
 * @type {import('esbuild').Plugin}
 */
const embeddedData = {
  name: 'embedded-data',
  setup(bundler) {
    bundler.onLoad({ filter: /lite[\\/]tiktoken\.cjs$/ }, ({ path }) => ({
      contents: `
        const bindings = require('./tiktoken_bg.cjs');
        const wasm = new WebAssembly.Module(${embedded(readFileSync(path.replace(/\.cjs$/, '_bg.wasm')))});
        bindings.__wbg_set_wasm(new WebAssembly.Instance(wasm, { './tiktoken_bg.js': bindings }).exports);
        exports.Tiktoken = bindings.Tiktoken;`,
    }));
    bundler.onLoad({ filter: /o200k_base\.json$/ }, ({ path }) => {
      const { bpe_ranks: ranks, ...rest } = JSON.parse(readFileSync(path, 'utf8'));
      return {
        contents: `module.exports = { ...${JSON.stringify(rest)}, get bpe_ranks() { return ${embedded(ranks)}.toString(); } };`,
      };
    });
  },
};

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
  plugins: [tokenizerFile('o200k.cjs')],
});

const encoding = await build({
  entryPoints: [tokenizer('o200k.cjs')],
  outfile: 'dist/tokenizer/o200k.cjs',
  bundle: true,
  platform: 'node',
  metafile: true,
  plugins: [embeddedData],
});
cpSync(tokenizer('load-encoding.cjs'), 'dist/tokenizer/load-encoding.cjs');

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
writeFileSync(
  'dist/bundled.json',
  JSON.stringify([command, encoding].flatMap(({ metafile }) => Object.keys(metafile.inputs))),
);
