// Runs the programs in the docs, in the current folder, where the package and the SDKs that they import are installed.
import { writeFileSync } from 'node:fs';
import { programsIn, runProgram } from './programs.js';

const programs = programsIn(process.argv[2]);
for (const { name, source } of programs) writeFileSync(name, source);
for (const program of programs) {
  runProgram(program);
  console.log(`ran ${program.name}`);
}
