import { startGateway } from './gateway.js';
import { nextSetup } from './setup.js';
import { filler } from './text.js';
import { play } from './turn.js';

const DAY_MS = 24 * 3600_000;

function text({ random, mark, setup }, share = random.chance(0.03) ? 0.3 : 0.02) {
  return mark(filler(random, random.between((setup.window * share) / 3, setup.window * share)));
}

const say = (world, options) => play(world, { text: text(world) }, options);

async function restart(world) {
  await world.gateway.close({ cancel: world.random.chance(0.5) });
  world.oracle.restarted();
  const { window } = world.setup;
  if (world.random.chance(0.5)) world.setup = nextSetup(world.setup, world.random);
  if (world.setup.window < window / 4) world.oracle.windowShrank();
  world.gateway = await startGateway(world);
}

async function cancel(world) {
  const { random, gateway } = world;
  const way = random.pick(['signal', 'signal', 'stop', 'shutdown']);
  let cancelling;
  const ways = {
    signal: (controller) => controller.abort(),
    stop: () => (cancelling = gateway.kernel.handle({ text: '/stop' })),
    shutdown: () => (cancelling = gateway.kernel.close({ cancel: true })),
  };
  const cancelAt = random.pick(['stored', 'model', 'draft', 'tool', 'summary']);
  await play(world, { text: text(world, 0.25) }, { cancelAt, cancel: ways[way] });
  await cancelling;
  if (way === 'shutdown') await restart(world);
}

const compact = (world) => play(world, { text: world.random.pick(['/compact', '/compact Keep the dates']) });

/** What can happen next, with its weight. */
export const STEPS = {
  message: [70, say],
  burst: [4, (world) => Promise.all([say(world), say(world), say(world)])],
  oversized: [1, (world) => play(world, { text: text(world, 1.6) }, { isOversized: true })],
  silent: [3, (world) => play(world, { text: text(world), silent: true })],
  heartbeat: [2, (world) => play(world, { text: text(world), system: 'heartbeat' })],
  think: [2, (world) => play(world, { text: `/think ${world.random.pick(['low', 'high', 'off'])}` })],
  cancel: [5, cancel],
  restart: [1, restart],
  compact: [1.5, (world) => world.stalls.drain(compact(world))],
  'compact amid messages': [
    1,
    async (world) => {
      const compacting = compact(world);
      await say(world);
      await world.stalls.drain(compacting);
    },
  ],
  'manual reset': [0.7, (world) => play(world, { text: world.random.pick(['/new', '/reset']) }, { resets: true })],
  'daily reset': [0.7, (world) => (world.clock.advance(DAY_MS), say(world, { resets: true }))],
  pause: [8, (world) => world.stalls.drain(world.gateway.kernel.idle())],
  release: [12, (world) => world.stalls.release()],
};
