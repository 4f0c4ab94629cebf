import { filler, marksIn, SECRET } from './text.js';

export const OUTAGE = { status: 503, body: { error: { message: 'The service is overloaded.' } } };
const SILENCES = ['NO_REPLY', `NO_REPLY ${SECRET}`, `no_reply\n${SECRET}`, ` **NO_REPLY** ${SECRET}`];

function chunked(random, text) {
  const characters = Array.from(text.slice(0, 12));
  const cuts = [0, random.between(1, 4), random.between(4, 8)].map((cut) => characters.slice(0, cut).join('').length);
  return cuts.map((cut, index) => text.slice(cut, cuts[index + 1]));
}

/** The model's part in a turn: some rounds of tool calls, then an answer, silence or a failure. */
export function answer({ turn, setup, mark }, request) {
  const { random } = turn;
  if (turn.reach('model')) return new Promise(() => {});
  const longest = Math.min(setup.window / 50, (request.maxTokens ?? Infinity) / 2);
  const speech = () => mark(filler(random, random.between(1, longest)));
  const extras = { thinking: random.chance(0.6) ? 'Let me see.' : undefined, usage: random.chance(0.15) ? 'none' : {} };

  if (turn.rounds-- > 0) {
    const toolCalls = Array.from({ length: random.pick([1, 1, 2, 3, 5]) }, (_, index) => ({
      // Some servers number the calls of each response from zero.
      id: setup.dialect === 'scripted' ? `call_${index}` : undefined,
      name: random.chance(0.03) ? 'missing' : 'fetch',
      arguments: { job: mark('job') },
    }));
    return { ...extras, toolCalls, text: random.chance(0.2) ? speech() : undefined };
  }
  const ending = random.weighted({ speech: 88, silence: 9, outage: 1, blank: 1, cutOff: 1 });
  turn.ending = ending;
  if (ending === 'outage') return OUTAGE;
  if (ending === 'blank') return '';
  if (ending === 'cutOff') return { text: 'I was about to', cutOff: 'drop' };
  const text = ending === 'silence' ? random.pick(SILENCES) : speech();
  turn.expected = marksIn(text)[0];
  return { ...extras, chunks: chunked(random, text) };
}

/** A tool whose results range from nothing to several windows. */
export function fetchTool(world) {
  return {
    name: 'fetch',
    description: 'Fetches',
    parameters: { type: 'object', properties: { job: { type: 'string' } } },
    run({ job }, { signal }) {
      const { turn, setup, mark, oracle } = world;
      const { random } = turn;
      oracle.toolRan(job);
      if (turn.reach('tool')) return new Promise(() => {});
      const kind = random.weighted({ small: 84, large: 7, huge: 2, empty: 3, error: 4 });
      if (kind === 'empty') return '';
      if (kind === 'error') throw new Error('The page is gone.');
      const most = setup.window * { small: 0.03, large: 0.4, huge: 2.5 }[kind];
      const result = mark(filler(random, random.between(most / 5, most)));
      // A cancellation may overtake the result on its way back.
      if (!signal.aborted && !turn.cancelAt) oracle.acknowledge(result, 'result');
      return result;
    },
  };
}
