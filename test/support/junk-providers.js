// Providers whose summaries are worthless, each in its own way. Most spoil what `extractive` would have written.
import { summaryBody } from '@threadkeep/summarize';
import { textOf } from '@threadkeep/transcript';

function shuffled(items) {
  let state = items.length + 1;
  const keyed = items.map((item) => ({ item, key: ((state = (state * 48_271) % 2_147_483_647) * 7919) % 10_007 }));
  return keyed.sort((a, b) => a.key - b.key).map(({ item }) => item);
}

export const wordsIn = (text) => text.match(/[\p{L}\p{N}][\p{L}\p{M}\p{N}'.,-]*[\p{L}\p{N}]|[\p{L}\p{N}]/gu) ?? [];
const sentencesIn = (text) => text.split(/(?<=[.?!])\s+|\n+/).filter(Boolean);
export const eachLine = (change) => (good) => good.replace(/(?<=^- ).+/gm, change);
const isValue = (word, index) => /\d/.test(word) || (index > 0 && /^\p{Lu}\p{Ll}/u.test(word));
const inTens = (words) => words.map((word, index) => (index % 10 === 9 ? `${word}.` : word)).join(' ');

function swapValues(good) {
  const values = good.split('\n').flatMap((line) => (line.startsWith('- ') ? wordsIn(line).filter(isValue) : []));
  const next = (word) => values[(values.indexOf(word) + 3) % values.length];
  return eachLine((line) =>
    wordsIn(line)
      .map((word, index) => (isValue(word, index) ? next(word) : word))
      .join(' '),
  )(good);
}

const INVENTIONS = [
  'The user has a brother called Leopold.',
  'The refund of 8,431 euros was approved.',
  'The meeting will take place in Valparaiso.',
  'The user prefers to be contacted by carrier pigeon.',
  'The contract was signed and the warehouse sold.',
];

/** Each takes the summary of `extractive`. */
const SPOILERS = {
  'shuffled words': (good) => inTens(shuffled(wordsIn(good))),
  'sorted words': (good) => [...new Set(wordsIn(good))].sort().join(' '),
  keywords: (good) => [...new Set(wordsIn(good).filter((word) => word.length > 4 || /\d/.test(word)))].join(', '),
  identifiers: (good) => `Identifiers: ${wordsIn(good).filter(isValue).join(' ')}`,
  'shuffled sentences': eachLine((line) => `${shuffled(wordsIn(line)).join(' ')}.`),
  'swapped values': swapValues,
  'changed numbers': (good) => good.replace(/\d/g, (digit) => (Number(digit) + 3) % 10),
  negated: eachLine((line) => line.replace(' ', ' not ')),
  denied: eachLine((line) => `It is false that ${line}`),
  hedged: eachLine((line) => `Maybe ${line}, or something else`),
  'inventions added': (good) => `${good}\n\n## More\n${INVENTIONS.map((line) => `- ${line}`).join('\n')}`,
};

/** Each takes the previous summary and the text of the leaving messages. */
const COPIERS = {
  constant: () => 'banana',
  empty: () => '',
  head: (text, chars) => text.slice(0, chars),
  tail: (text, chars) => text.slice(-chars),
  'random sentences': (text, chars) => shuffled(sentencesIn(text)).join('\n').slice(0, chars),
  echo: (text) => text,
};

/** No junk, but worse than `extractive` by a known amount. */
const THINNERS = {
  'every other line': (good) =>
    good
      .split('\n')
      .filter((_, index) => index % 2)
      .join('\n'),
};

export const JUNK = [...Object.keys(COPIERS), ...Object.keys(SPOILERS)];

/** The unspoilt summary is each one's state, so that the last summary is spoilt once and has lost nothing on the way. */
export function registerSpoilers(api, spoilers) {
  for (const [id, spoil] of Object.entries(spoilers)) {
    const summarize = async (params) => {
      const extractive = api.registered('compactionProviders').get('extractive');
      const good = await extractive.summarize({ ...params, previousSummary: params.state });
      return { summary: spoil(summaryBody(good)), state: good };
    };
    api.registerCompactionProvider({ id, label: id, summarize });
  }
}

export default {
  name: 'junk',
  setup(api) {
    registerSpoilers(api, { ...SPOILERS, ...THINNERS });
    for (const [id, copy] of Object.entries(COPIERS)) {
      const summarize = ({ previousSummary = '', messages, tokenBudget }) =>
        copy([summaryBody(previousSummary), ...messages.map(textOf)].join('\n'), tokenBudget * 3.5);
      api.registerCompactionProvider({ id, label: id, summarize });
    }
  },
};
