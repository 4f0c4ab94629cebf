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
 * Leaves the tokenizer's tables out of a bundle, which then finds them in dist/tokenizer.
 * @type {import('esbuild').Plugin}
 */
export const tokenizerFile = {
  name: 'tokenizer-file',
  setup(build) {
    build.onResolve({ filter: /^\.\/load-encoding\.cjs$/ }, () => ({
      path: '../tokenizer/load-encoding.cjs',
      external: true,
    }));
  },
};
