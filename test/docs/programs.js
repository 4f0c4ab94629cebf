// A program is a js block that starts with `// <name>.mjs`; each `// prints: <text>` in it must come true.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

export function programsIn(checkout) {
  const guides = readdirSync(join(checkout, 'docs'), { recursive: true }).filter((name) => name.endsWith('.md'));
  const programs = ['README.md', ...guides.map((name) => `docs/${name}`)].flatMap((page) =>
    [...readFileSync(join(checkout, page), 'utf8').matchAll(/```js\n(\/\/ (\S+\.mjs)\n.*?)```/gs)].map(
      ([, source, name]) => ({ page, name, source }),
    ),
  );
  assert(programs.length > 0);
  return programs;
}

export function runProgram({ name, source }, cwd = '.') {
  const output = execFileSync(process.execPath, [name], { cwd, encoding: 'utf8' });
  for (const [, text] of source.matchAll(/\/\/ prints: (.*)/g))
    assert(output.includes(text), `${name} printed ${output}`);
}
