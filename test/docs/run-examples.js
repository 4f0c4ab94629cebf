// Runs the programs in the docs, in the current folder, where the package must be installed.
// A program is a js block that starts with `// <name>.mjs`; each `// prints: <text>` in it must come true.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const checkout = process.argv[2];
const pages = [
  'README.md',
  ...readdirSync(join(checkout, 'docs'), { recursive: true })
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];
const programs = pages.flatMap((page) => [
  ...readFileSync(join(checkout, page), 'utf8').matchAll(/```js\n(\/\/ (\S+\.mjs)\n.*?)```/gs),
]);
assert(programs.length > 0);

for (const [, source, name] of programs) writeFileSync(name, source);
for (const [, source, name] of programs) {
  const output = execFileSync(process.execPath, [name], { encoding: 'utf8' });
  for (const [, text] of source.matchAll(/\/\/ prints: (.*)/g))
    assert(output.includes(text), `${name} printed ${output}`);
  console.log(`ran ${name}`);
}
