import { setTimeout as sleep } from 'node:timers/promises';
import { ModelError } from '@threadkeep/sdk';
import { textOf, toolCalls } from '@threadkeep/transcript';
import { isFlushRequest } from '../../../support/summaries.js';

/**
 * The kinds of message: how often each is sent, its text, and the pieces that its sender must receive.
 * The channel splits at `|`, and refuses for good a piece with `forbidden`.
 */
export const KINDS = {
  plain: { weight: 50, answer: (mark) => [`re ${mark}`] },
  long: { weight: 10, answer: (mark) => [`first ${mark}`, `second ${mark}`, `third ${mark}`] },
  tool: { weight: 12, answer: (mark) => [`acting ${mark}`, `done ${mark}`] },
  silent: { weight: 3, answer: () => [] },
  refused: { weight: 2, answer: () => [/could not answer/] },
  unsendable: { weight: 2, answer: () => [] },
  command: {
    weight: 6,
    text: (mark) => `/count ${mark}`,
    answer: (mark) => [new RegExp(`^counted ${mark}$|^/count was interrupted`)],
  },
  reset: { weight: 3, text: () => '/new', answer: () => ['New session started.'] },
  compact: { weight: 1, text: () => '/compact', passes: /^Compacted|^Nothing to compact/ },
  status: { weight: 2, text: () => '/status', passes: /^Session: / },
  stop: { weight: 1, text: () => '/stop', passes: /^Stopped|^Nothing is running/ },
};
const WEIGHTS = Object.fromEntries(Object.entries(KINDS).map(([kind, { weight }]) => [kind, weight]));

/** The model. It answers the last request that it is shown, and knows nothing but its prompt. */
export function respond(request) {
  if (isFlushRequest(request)) return 'NO_REPLY';
  const asked = request.messages.flatMap((message) =>
    message.role === 'user' ? [...textOf(message).matchAll(/<(\w+) (m\d+)>/g)] : [],
  );
  const [, kind, mark] = asked.at(-1);
  if (kind === 'refused') throw new ModelError('auth', 'The key was refused.');
  if (kind === 'silent') return 'NO_REPLY';
  if (kind === 'unsendable') return `forbidden ${mark}`;
  if (kind !== 'tool') return KINDS[kind].answer(mark).join('|');
  // A call that a compaction has taken out of the context is named in a notice.
  const hasCalled =
    request.messages.flatMap(toolCalls).some((call) => call.arguments.mark === mark) ||
    request.messages.some((message) => textOf(message).includes(`- act ${JSON.stringify({ mark })}`));
  return hasCalled ? `done ${mark}` : { text: `acting ${mark}`, toolCalls: [{ name: 'act', arguments: { mark } }] };
}

/** One chat writes `count` messages. Like a real platform, it offers each until it is acknowledged, and some once more. */
export async function chat(world, name, count) {
  const random = world.random.fork();
  const isGroup = random.chance(0.3);
  const messages = [];
  world.oracle.addChat(name, `agent:main:sim:${isGroup ? 'group' : 'direct'}:${name}`, messages);

  async function offer(message) {
    while (!world.isOver) {
      const inbox = random.pick(world.gateways)?.inbox;
      if (await inbox?.accept(message).catch(() => undefined)) return;
      await sleep(10);
    }
  }

  for (let number = 0; number < count; number++) {
    const kind = random.weighted(WEIGHTS);
    const mark = `m${++world.marks}`;
    const text = KINDS[kind].text?.(mark) ?? `<${kind} ${mark}>${' word'.repeat(random.pick([0, 0, 400]))}`;
    const from = isGroup
      ? { channel: 'sim', senderId: random.pick(['a', 'b', 'c']), group: { id: name } }
      : { channel: 'sim', senderId: name };
    // Every chat counts from 0, so ids repeat between sessions.
    const message = { id: `${number}`, text, from };
    await offer(message);
    messages.push({ kind, mark, message });
    if (random.chance(0.05)) await offer(random.pick(messages).message);
    if (random.chance(0.5)) await sleep(random.between(0, 60));
  }
}
