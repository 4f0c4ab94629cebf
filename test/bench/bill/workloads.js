// A workload is a list of turns: a user's text, then the model's steps, of which all but the last call tools.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

export const BYTES_PER_TOKEN = 4.5;
export const tokensOf = (text) => Math.ceil(Buffer.byteLength(text) / BYTES_PER_TOKEN);

const PHRASES = [
  'The baker,My cousin,Our tenant,The driver,A teacher,Her uncle,The clerk,A sailor,The doctor,His friend',
  'painted,carried,ordered,mended,counted,wrapped,traded,cleaned,dropped,weighed,packed,shared',
  'a green,the first,a narrow,the spare,a wooden,the other,an empty,the round,a bright,the torn',
  'table,jacket,ladder,bottle,carpet,mirror,bucket,saddle,kettle,blanket,parcel,candle',
  'in the yard,at the market,behind the mill,on the bridge,by the well,near the school,in the barn',
  'on Friday,last spring,before noon,after dark,in June,this morning,a while ago',
].map((choices) => choices.split(','));

/** About `tokens` of sentences, which are the same for the same seed. */
export function prose(seed, tokens) {
  const sentences = [];
  for (let bytes = 0; bytes < tokens * BYTES_PER_TOKEN; bytes += sentences.at(-1).length + 1) {
    const dice = createHash('sha256').update(`${seed} ${sentences.length}`).digest();
    sentences.push(`${PHRASES.map((choices, at) => choices[dice[at] % choices.length]).join(' ')}.`);
  }
  return sentences.join(' ');
}

/** Each turn's text carries its number, which shows who was given it. */
const numbered = (turns) => turns.map((turn, index) => ({ ...turn, text: `(turn ${index}) ${turn.text}`.trim() }));
export const turnsIn = (text) => [...text.matchAll(/\(turn (\d+)\)/g)].map((match) => Number(match[1]));

const generated = () =>
  Array.from({ length: 80 }, (_, index) => ({
    text: prose(`user ${index}`, 2000),
    steps: [{ text: prose(`reply ${index}`, 40), calls: [] }],
  }));

const textOf = ({ content }) =>
  typeof content === 'string' ? content : content.flatMap((block) => block.text ?? []).join('\n');

function messageOn(line) {
  try {
    return JSON.parse(line).message ?? [];
  } catch {
    return [];
  }
}

/** Damaged lines, thinking, images and interrupted answers are left out. Tools get a prefix, since some libraries have a `read` of their own. */
function recorded(file) {
  const lines = readFileSync(file, 'utf8').trim().split('\n');
  const messages = lines.flatMap(messageOn);
  const results = new Map(messages.map((message) => [message.toolCallId, message]));
  const turns = [];
  for (const message of messages) {
    if (message.role === 'user') turns.push({ text: textOf(message), steps: [] });
    if (message.role !== 'assistant' || ['aborted', 'error'].includes(message.stopReason)) continue;
    const { steps } = turns.at(-1);
    if (steps.at(-1)?.calls.length === 0) continue;
    const calls = message.content
      .filter(({ type, id }) => type === 'toolCall' && results.has(id))
      .map(({ id, name, arguments: args }) => ({ id, name: `repo_${name}`, args, result: textOf(results.get(id)) }));
    steps.push({ text: textOf(message).trim() || (calls.length > 0 ? '' : 'Done.'), calls });
  }
  for (const { steps } of turns) if (steps.at(-1)?.calls.length !== 0) steps.push({ text: 'Stopped.', calls: [] });
  return turns;
}

export const REREAD = 'repo_reread';

/** The tools that the turns call, with every argument that they are given. */
export function toolsOf(turns) {
  const properties = new Map();
  for (const { name, args } of turns.flatMap(({ steps }) => steps).flatMap(({ calls }) => calls)) {
    const types = Object.entries(args).map(([key, value]) => [key, { type: typeof value }]);
    properties.set(name, { ...properties.get(name), ...Object.fromEntries(types) });
  }
  if (properties.size > 0) properties.set(REREAD, { source: { type: 'number' } });
  return [...properties].map(([name, own]) => ({
    name,
    description: `Runs ${name} in the repository.`,
    parameters: { type: 'object', properties: own },
  }));
}

const CHAT = { window: 64_000, threshold: 44_000, keptTail: 15_000 };
const AGENT = { window: 200_000, threshold: 180_000, keptTail: 20_000 };

const codingSession = (file) => ({
  title: `the coding session ${file}; the cache never expires`,
  needsCorpus: true,
  turns: (corpus) => numbered(recorded(join(corpus, 'transcripts', file))),
  sizes: AGENT,
  cache: { ttlMs: Infinity, writePrice: 1.25, readPrice: 0.1, outputPrice: 5 },
  speed: 1,
});

/** `speed` is how much faster than real time the conversation's clock runs. */
export const WORKLOADS = {
  chat: {
    title: '80 generated turns of 2,000 tokens; the cache never expires and writes are free',
    turns: () => numbered(generated()),
    sizes: CHAT,
    cache: { ttlMs: Infinity, writePrice: 1, readPrice: 0.1, outputPrice: 0 },
    speed: 1,
  },
  tools: codingSession('pi-mono/large-session.jsonl'),
  'tools-2': codingSession('pi-mono/before-compaction.jsonl'),
  'tools-3': codingSession('pi-mono/session.jsonl'),
  'tools-4': codingSession('gjc-archive/03-raddit-dashboard-pr.jsonl'),
  expiring: {
    title: 'the generated turns, with a break after every ninth; the cache lasts 5 minutes and writes cost 1.25×',
    turns: () => numbered(generated()).map((turn, index) => ({ ...turn, breakAfter: index % 9 === 8 })),
    sizes: CHAT,
    cache: { ttlMs: 5 * 60_000, writePrice: 1.25, readPrice: 0.1, outputPrice: 0 },
    speed: 20,
  },
};
