import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { tempDir } from '../support/files.js';
import { programsIn, runProgram } from './programs.js';

const root = fileURLToPath(new URL('../..', import.meta.url));

test.each(['redaction.mjs', 'approval.mjs', 'budget.mjs'])(
  '%s prints what the manual says, in under 30 lines',
  (name) => {
    const program = programsIn(root).find((each) => each.name === name);
    const folder = tempDir();
    mkdirSync(join(folder, 'node_modules'));
    symlinkSync(join(root, 'packages/cli'), join(folder, 'node_modules/threadkeep'));
    writeFileSync(join(folder, name), program.source);
    runProgram(program, folder);
    expect(program.source.split('\n').length).toBeLessThan(30);
  },
);
