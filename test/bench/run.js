// Runs the benchmarks named on the command line, or all of them, each in its own process. Flags are passed on.
import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { cpus } from 'node:os';
import { fileURLToPath } from 'node:url';

const folder = new URL('.', import.meta.url);
const all = readdirSync(folder).flatMap((name) => /^(.*)\.bench\.js$/.exec(name)?.[1] ?? []);
const args = process.argv.slice(2);
const firstFlag = args.findIndex((arg) => arg.startsWith('--'));
const flags = firstFlag < 0 ? [] : args.splice(firstFlag);
const chosen = args.length > 0 ? args : all;
if (chosen.some((name) => !all.includes(name))) {
  console.error(`Choose from: ${all.join(', ')}`);
  process.exit(2);
}

console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0].model}`);
for (const name of chosen) {
  console.log(`\n## ${name}`);
  const script = fileURLToPath(new URL(`${name}.bench.js`, folder));
  const { status } = spawnSync(process.execPath, ['--expose-gc', script, ...flags], { stdio: 'inherit' });
  if (status !== 0) process.exitCode = 1;
}
