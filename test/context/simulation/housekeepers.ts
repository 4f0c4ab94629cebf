import { structured } from '../../support/summaries.js';
import { OUTAGE } from './agent.js';
import { filler, fillerFrom, SECRET } from './text.js';

/** How a call goes: well, late, or in one of the `faults`. */
function fate(world, faults) {
  const { chores, setup } = world;
  if (!chores.chance(setup.trouble)) return chores.pick(['prompt', 'late']);
  world.faults++;
  return chores.pick(faults);
}

/** The model as a summariser. */
export async function summarise(world, request) {
  const { oracle, stalls, setup } = world;
  const read = request.messages.map(({ text, toolCalls }) => `${text} ${JSON.stringify(toolCalls)}`).join('\n');
  const how = fate(world, ['outage', 'hang', 'blank', 'dots', 'cutOff', 'dropped', 'refusal', 'wordy']);
  const isGuarded = setup.compaction.mode === 'safeguard' || setup.compaction.provider;
  // Without the safeguard, nothing is meant to tell a refusal from a summary.
  const isUnfit = ['cutOff', 'dropped'].includes(how) || (how === 'refusal' && isGuarded);
  const stamp = oracle.summarised(isUnfit ? '' : read);
  const padding = fillerFrom(read, request.maxTokens * (how === 'wordy' ? 0.6 : 0.05));
  const text = structured(`${stamp} ${padding}`);

  world.turn?.reach('summary');
  if (how === 'hang') await stalls.hang('summary');
  if (how === 'late') await stalls.wait();
  const faulty = {
    outage: OUTAGE,
    blank: ' \n',
    dots: '...',
    cutOff: { text, stopReason: 'length' },
    dropped: { text, cutOff: 'drop' },
    refusal: `${stamp} I cannot help with that.`,
  };
  return faulty[how] ?? text;
}

const inputOf = ({ messages, previousSummary }) => JSON.stringify([previousSummary, messages]).replaceAll('\\n', ' ');

/** A stranger's provider. */
export const pluginProvider = (world) => ({
  id: 'plugin',
  label: 'Unreliable',
  async summarize(params) {
    const how = fate(world, ['throw', 'hang', 'blank', 'dots', 'nothing', 'object', 'endless']);
    const stamp = world.oracle.summarised(inputOf(params));
    if (how === 'throw') throw new Error('The provider broke.');
    if (how === 'hang') await world.stalls.hang('summary');
    if (how === 'late') await world.stalls.wait();
    if (how === 'endless') return `${stamp} ${filler(world.chores, world.setup.window)}`;
    const rubbish = { blank: '', dots: '?!', nothing: undefined, object: { text: 'text' } };
    return how in rubbish ? rubbish[how] : `${stamp} The work goes on.`;
  },
});

/** The real model-free plugin, with a stamp on what it writes. */
export function stamped(plugin, { oracle }) {
  const watch = (provider) => ({
    ...provider,
    async summarize(params) {
      const text = await provider.summarize(params);
      return text && `${oracle.summarised(inputOf(params))}\n${text}`;
    },
  });
  const setup = (api) =>
    plugin.setup({ ...api, registerCompactionProvider: (provider) => api.registerCompactionProvider(watch(provider)) });
  return { ...plugin, setup };
}

/** The model in a memory flush. It does not always keep quiet. */
export async function takeNotes(world, { system, messages }) {
  const last = messages.at(-1);
  if (last.role === 'tool') return world.chores.pick(['NO_REPLY', `Saved. ${SECRET}`]);
  const how = fate(world, ['outage', 'hang', 'chatter']);
  if (!system.includes('silent memory flush') && how !== 'outage') world.oracle.flushingFromCache(messages[0].text);
  if (how === 'hang') await world.stalls.hang('flush');
  if (how === 'late') await world.stalls.wait();
  const [path] = last.text.match(/memory\/[\d-]+\.md/);
  const note = { name: 'write', arguments: { path, content: `- Fact ${world.chores.between(1, 999)}` } };
  return { outage: OUTAGE, chatter: `Nothing to save. ${SECRET}` }[how] ?? { toolCalls: [note] };
}
