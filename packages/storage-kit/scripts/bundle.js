// Turns the worker and SQLite's wasm into strings. A user's bundle has no file to start a worker from.
import { readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { relative } from 'node:path';
import { gzipSync } from 'node:zlib';
import { build } from 'esbuild';

const OWN_COMPILING = 'var binary=getBinarySync(file);var module=new WebAssembly.Module(binary);';
let wasm = '';

/**
 * Has the binding use the compiled wasm that its thread is given, where it would read a file.
 * @type {import('esbuild').Plugin}
 */
const givenWasm = {
  name: 'given-wasm',
  setup(bundler) {
    bundler.onLoad({ filter: /node-sqlite3-wasm\.js$/ }, ({ path }) => {
      const code = readFileSync(path, 'utf8');
      if (!code.includes(OWN_COMPILING)) throw new Error(`${path} no longer compiles its wasm as this script expects.`);
      wasm = gzipSync(readFileSync(path.replace(/js$/, 'wasm'))).toString('base64');
      return { contents: code.replace(OWN_COMPILING, `var module=require('node:worker_threads').workerData.wasm;`) };
    });
  },
};

const { outputFiles, metafile } = await build({
  entryPoints: ['dist/sqlite/worker/main.js'],
  bundle: true,
  platform: 'node',
  write: false,
  metafile: true,
  minifyWhitespace: true,
  logLevel: 'warning',
  plugins: [givenWasm],
});
writeFileSync(
  'dist/sqlite/worker-source.js',
  `export const script = ${JSON.stringify(outputFiles[0].text)};\nexport const wasm = '${wasm}';\n`,
);

// For the package's licence notices, which take paths from any folder of packages/.
const inputs = Object.keys(metafile.inputs).map((input) => relative('.', realpathSync(input)));
writeFileSync('dist/bundled.json', JSON.stringify(inputs));
