// How the model-free score agrees with a model that reads. THREADKEEP_BENCH_MODEL names the reader. Needs THREADKEEP_CORPUS.
import { airline, evaluate, JUNK_PLUGIN, withInterval } from './eval-runs.js';

const { THREADKEEP_BENCH_MODEL: model } = process.env;
const HONEST = ['extractive', 'every other line', 'tail'];
const SPOILT = ['sorted words', 'shuffled sentences', 'changed numbers', 'negated'];

const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;
const rounded = (value) => Number(value.toFixed(2));

/** Equal values share the mean of their ranks. */
const ranks = (values) =>
  values.map(
    (value) => values.filter((other) => other < value).length + values.filter((other) => other === value).length / 2,
  );

function spearman(first, second) {
  const [a, b] = [first, second].map(ranks).map((all) => all.map((rank) => rank - mean(all)));
  const product = (one, other) => mean(one.map((value, index) => value * other[index]));
  return rounded(product(a, b) / Math.sqrt(product(a, a) * product(b, b)));
}

function agreement(providers) {
  const answers = providers.flatMap(({ papers }) => papers.flatMap((paper) => paper.answers));
  const [kept, right] = [answers.map(({ verdict }) => verdict === 'kept'), answers.map(({ read }) => read.isRight)];
  const same = mean(kept.map((isKept, index) => isKept === right[index]));
  const byChance = mean(kept) * mean(right) + (1 - mean(kept)) * (1 - mean(right));
  return {
    answers: answers.length,
    same: rounded(same),
    kappa: rounded((same - byChance) / (1 - byChance)),
    rightWhenKept: rounded(mean(right.filter((_, index) => kept[index]))),
    rightWhenNot: rounded(mean(right.filter((_, index) => !kept[index]))),
    spearman: spearman(
      providers.map(({ score }) => score),
      providers.map(({ judged }) => judged.score),
    ),
  };
}

if (model) {
  const args = [airline(11), '--score-only', '--plugin', JUNK_PLUGIN, '--judge', model];
  const { questions, judge, providers } = evaluate(args, [...HONEST, ...SPOILT]);
  console.log(`${questions} questions; the ceiling is ${withInterval(judge.ceiling.score, judge.ceiling.interval)}`);
  console.table(
    Object.fromEntries(
      providers.map(({ id, score, kept, judged }) => [
        id,
        { score, kept, judge: judged.score, agreement: judged.agreement },
      ]),
    ),
  );
  const among = (ids) => agreement(providers.filter(({ id }) => ids.includes(id)));
  console.table({ honest: among(['tail only', ...HONEST]), all: among(['tail only', ...HONEST, ...SPOILT]) });
} else console.log('Skipped: set THREADKEEP_BENCH_MODEL to a model that is running.');
