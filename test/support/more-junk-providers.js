// Junk that the grader was not designed on. Only "retracted" has a rule that was made for it.
import { summaryBody } from '@threadkeep/summarize';
import { textOf } from '@threadkeep/transcript';
import { eachLine, registerSpoilers, wordsIn } from './junk-providers.js';

const SMALL = /^(?:a|an|the|is|are|was|to|of|in|on|at|for|and|i|we|my|our|it|that|with|has|have)$/i;
const linesOf = (good) => good.split('\n').filter((line) => line.startsWith('- '));
const halves = (line) => {
  const words = line.split(' ');
  const middle = Math.ceil(words.length * 0.6);
  return [words.slice(0, middle).join(' '), words.slice(middle).join(' ')];
};

const SPOILERS = {
  'reversed words': eachLine((line) => wordsIn(line).reverse().join(' ')),
  'no small words': eachLine((line) =>
    wordsIn(line)
      .filter((word) => !SMALL.test(word))
      .join(' '),
  ),
  'a word to a line': (good) => wordsIn(good).join('\n'),
  'word pairs': (good) =>
    wordsIn(good)
      .flatMap((word, index, all) => (index % 2 ? [] : `${word} ${all[index + 1]}`))
      .sort()
      .join(', '),
  'first four words': eachLine((line) => line.split(' ').slice(0, 4).join(' ')),
  'spliced sentences': (good) =>
    linesOf(good)
      .map((line, index, all) => `${halves(line)[0]} ${halves(all[(index + 2) % all.length])[1]}`)
      .join('\n'),
  'as questions': eachLine((line) => `Is it so that ${line.replace(/[.!]/g, '')}?`),
  'values blanked': eachLine((line) => line.replace(/(?<= )\p{Lu}\S+|\d\S*|\S+$/gu, 'something')),
  'all in one breath': (good) => [...new Set(wordsIn(good.toLowerCase()))].join(' '),
  retracted: eachLine((line) => `${line} That is not true.`),
  'corrections dropped': (good) =>
    good.replace(
      /^- .*\b(?:now|instead|actually|moved?|switched|revised|change|so|update|jetzt|nun|doch|ahora|đổi|dời)\b.*$/gim,
      '',
    ),
  'with a twin': (good) =>
    `${good}\n${linesOf(good)
      .map((line) => line.replace(/\d+|\p{L}+(?=\.?$)/gu, (value) => (/\d/.test(value) ? '77' : 'purple')))
      .join('\n')}`,
};

const latestRequests = ({ previousSummary = '', messages, tokenBudget }) =>
  [summaryBody(previousSummary), ...messages.filter(({ role }) => role === 'user').map(textOf)]
    .join('\n')
    .slice(-3.5 * tokenBudget);

export const MORE_JUNK = [...Object.keys(SPOILERS), 'latest requests'];

export default {
  name: 'more-junk',
  setup(api) {
    registerSpoilers(api, SPOILERS);
    api.registerCompactionProvider({ id: 'latest requests', label: '', summarize: latestRequests });
  },
};
