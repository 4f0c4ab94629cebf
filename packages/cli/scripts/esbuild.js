// What the bundles of the command and of the library have in common.

/** @type {import('esbuild').BuildOptions} */
export const ESM_BUNDLE = {
  bundle: true,
  // Each dynamic import stays a file of its own, so heavy libraries still load on first use.
  splitting: true,
  platform: 'node',
  format: 'esm',
  metafile: true,
  banner: {
    js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
  },
  logLevel: 'warning',
};

/**
 * Leaves a file of the tokenizer plugin out of a bundle, which then finds it in dist/tokenizer.
 * @param {string} file
 * @returns {import('esbuild').Plugin}
 */
export const tokenizerFile = (file) => ({
  name: 'tokenizer-file',
  setup(build) {
    build.onResolve({ filter: /\.cjs$/ }, ({ path }) =>
      path === `./${file}` ? { path: `../tokenizer/${file}`, external: true } : undefined,
    );
  },
});
