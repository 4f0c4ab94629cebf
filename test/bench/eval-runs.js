import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { COMMAND, corpus, scratch } from './support.js';

export const JUNK_PLUGIN = fileURLToPath(new URL('../support/junk-providers.js', import.meta.url));

/** What `threadkeep eval --json` prints. The benchmark's own flags, such as `--config`, are passed on. */
export function evaluate(args, providers = []) {
  const named = providers.flatMap((id) => ['--provider', id]);
  const all = [COMMAND, 'eval', ...args, ...named, '--json', '--state-dir', scratch(), ...process.argv.slice(2)];
  return JSON.parse(execFileSync(process.execPath, all, { maxBuffer: Infinity, stdio: ['ignore', 'pipe', 'inherit'] }));
}

export const filesIn = (folder) =>
  readdirSync(join(corpus(), folder)).flatMap((name) => (/\.jsonl?$/.test(name) ? join(corpus(), folder, name) : []));

/** A file with the first of the airline conversations. */
export function airline(count) {
  const path = join(scratch(), 'airline.json');
  const all = JSON.parse(readFileSync(join(corpus(), 'tau-bench/airline-100.json'), 'utf8'));
  writeFileSync(path, JSON.stringify(all.slice(0, count)));
  return path;
}

export const withInterval = (value, [low, high]) => `${value} (${low}–${high})`;

export function showRanking(name, { questions, unasked, sessions, providers }) {
  const tokens = sessions.reduce((sum, session) => sum + session.tokens, 0);
  console.log(`${name}: ${sessions.length} sessions, ${tokens} tokens, ${questions} questions, ${unasked} unasked`);
  const row = ({ id, score, interval, kept, stale, invented, bill, compactions, fallbacks }) => [
    id,
    {
      score: withInterval(score, interval),
      kept,
      stale,
      invented,
      bill: withInterval(bill.perToken, bill.interval),
      output: bill.summaryOutput,
      compactions,
      fallbacks,
    },
  ];
  console.table(Object.fromEntries(providers.toSorted((a, b) => b.score - a.score).map(row)));
}
