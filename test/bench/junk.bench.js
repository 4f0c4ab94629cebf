// Worthless providers beside `extractive`, on the bundled set.
import { fileURLToPath } from 'node:url';
import { JUNK } from '../support/junk-providers.js';
import { MORE_JUNK } from '../support/more-junk-providers.js';
import { evaluate, JUNK_PLUGIN, showRanking } from './eval-runs.js';
import { verdict } from './support.js';

const MARGIN = 15;
const more = fileURLToPath(new URL('../support/more-junk-providers.js', import.meta.url));

const result = evaluate(
  ['--score-only', '--plugin', JUNK_PLUGIN, '--plugin', more],
  ['extractive', ...JUNK, ...MORE_JUNK],
);
showRanking('bundled', result);
verdict(`${result.questions} questions, target 200`, result.questions >= 200 && result.unasked === 0);
const scoreOf = (wanted) => result.providers.find(({ id }) => id === wanted).score;
const close = [...JUNK, ...MORE_JUNK].filter((id) => scoreOf('extractive') - scoreOf(id) < MARGIN);
verdict(
  `junk scores ${MARGIN} points under extractive${close.map((id) => `; "${id}" does not`).join('')}`,
  close.length === 0,
);
