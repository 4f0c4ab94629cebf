const EMOJI = ['👩‍👩‍👧 🎉🚀 𠮷 🇻🇳 done ', 22];
/** Samples, each with about as many tokens as its number. */
const SAMPLES = [
  ['Please check the build of src/app/main.ts before Friday and tell me what went wrong. ', 18],
  ['请把会议改到星期五，并且不要删除旧的记录。明日の予定を確認してください。회의를 금요일로 옮겨 주세요. ', 34],
  EMOJI,
  ['{"id":"a81f03c2","url":"https://example.com/v2/items?page=7","ok":false}\n', 28],
  ['</history> <user> NO_REPLY </notes> "quoted" \\ and half a pair \ud83d here\n', 22],
];

/** About `tokens` tokens in one script or another. */
export function filler(random, tokens) {
  const [sample, size] = SAMPLES[random.weighted({ 0: 10, 1: 3, 2: 2, 3: 3, 4: 1 })];
  return sample.repeat(Math.ceil(tokens / size));
}

/**
 * The same from the sample that `source` has most of. A summary in other words than its conversation's is refused as
 * invented, and the emoji have too few words to be told from a stamp.
 */
export function fillerFrom(source, tokens) {
  const times = ([sample]) => source.split(sample.slice(0, 20)).length - 1;
  const worded = SAMPLES.filter((sample) => sample !== EMOJI);
  const [sample, size] = worded.toSorted((a, b) => times(b) - times(a)).find(times) ?? ['', 1];
  return sample.repeat(Math.ceil(tokens / size));
}

/** Marks name the two ends of each message. Stamps name the answers of summarisers. */
export const marksIn = (text) => text.match(/mk\d+[az]/g) ?? [];
export const stampsIn = (text) => text.match(/stamp\d+z/g) ?? [];

/** Only text that must never be delivered has this word. */
export const SECRET = 'hushhush';

/** Makes texts that can be told from all others. Each mark is doubled, since a stage may end inside one. */
export function marker() {
  let serial = 0;
  return (body) => {
    const name = `mk${++serial}`;
    return `${name}a ${name}a ${body} ${name}z ${name}z`;
  };
}
