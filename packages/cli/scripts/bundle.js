// Bundles the command into dist/bin. Loading its thousand small modules one by one would take most of its start.
import { rmSync } from 'node:fs';
import { build } from 'esbuild';

rmSync('dist/bin', { recursive: true, force: true });
await build({
  entryPoints: { threadkeep: 'dist/main.js', 'resolve-hook': 'dist/loader/resolve-hook.js' },
  outdir: 'dist/bin',
  bundle: true,
  // Each dynamic import stays a file of its own, so heavy libraries still load on first use.
  splitting: true,
  platform: 'node',
  format: 'esm',
  define: { __filename: 'import.meta.url' },
  banner: {
    js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
  },
  logLevel: 'warning',
});
