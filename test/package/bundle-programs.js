// Bundles the README's programs and the files given, as a user would, and runs each where there is no node_modules.
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
// @boundaries-ignore The packaging scripts are no export of their package.
import { CLI, ROOT } from '../../packages/cli/scripts/manifests.js';
import { programsIn, runProgram } from '../docs/programs.js';

const { build } = createRequire(join(CLI, 'package.json'))('esbuild');
const programs = [
  ...programsIn(ROOT).filter(({ page }) => page === 'README.md'),
  ...process.argv.slice(2).map((name) => ({ name, source: readFileSync(name, 'utf8') })),
];

for (const program of programs) {
  const elsewhere = mkdtempSync(join(tmpdir(), 'threadkeep-bundle-'));
  try {
    await build({
      stdin: { contents: program.source, resolveDir: process.cwd() },
      outfile: join(elsewhere, program.name),
      bundle: true,
      platform: 'node',
      format: 'esm',
      banner: { js: "import { createRequire } from 'module'; const require = createRequire(import.meta.url);" },
    });
    runProgram(program, elsewhere);
    console.log(`bundled and ran ${program.name}`);
  } finally {
    rmSync(elsewhere, { recursive: true });
  }
}
