import {
  type Clock,
  type HandleOptions,
  type Host,
  type InboundMessage,
  type Logger,
  messageOf,
  type Route,
  ThreadkeepError,
  type TurnResult,
} from '@threadkeep/sdk';
import { checkMessage, conversationOf, Lanes } from '@threadkeep/util';
import type { Activity } from './activity.js';
import type { Generation } from './generation.js';
import { readSession, withSession } from './session.js';
import { TurnRunner } from './turn.js';

const MAX_TURNS_PER_SESSION = 1000;

/** What the host is made from. */
export interface HostParts {
  clock: Clock;
  log: Logger;
  activity: Activity;
  redact(this: void, text: string): string;
  generation(this: void): Generation;
}

async function routeMessage(generation: Generation, message: InboundMessage): Promise<Route> {
  const route = await generation.call(
    'routeSession',
    { key: '', chatType: 'direct', owner: false, main: false, ownerOnly: false },
    message,
  );
  if (route.key) return route;
  throw new ThreadkeepError('NO_ROUTE', 'No plugin gave the message a session key. Add the routing plugin.');
}

export function createHost({ clock, log, activity, redact, generation: current }: HostParts): Host {
  const lanes = new Lanes();
  const arrivals = new Lanes();

  async function takeTurn(
    generation: Generation,
    message: InboundMessage,
    route: Route,
    controller: AbortController,
    options: HandleOptions,
  ): Promise<TurnResult> {
    const { key } = route;
    const interrupted = route.interrupt ? activity.interrupt(key) : 0;
    if (!route.interrupt && activity.depth(key) >= MAX_TURNS_PER_SESSION) {
      throw new ThreadkeepError(
        'SESSION_BUSY',
        `Session busy: ${MAX_TURNS_PER_SESSION} messages are waiting in ${key}.`,
      );
    }
    // A message with an id has been acknowledged, so it is stored even if its turn is cancelled while it waits.
    const giveUp = message.id === undefined ? options.signal : undefined;
    const leave = activity.enter(key, controller);
    const signal = options.signal ? AbortSignal.any([options.signal, controller.signal]) : controller.signal;
    try {
      const runner = await lanes.run(key, () =>
        withSession({ storage: generation.use('storage'), host, key, signal: giveUp }, async (session) => {
          const held = new TurnRunner({ message, route, session, signal, interrupted }, generation, host, options);
          await held.whileHeld();
          return held;
        }),
      );
      return await runner.afterRelease();
    } finally {
      leave();
    }
  }

  const host: Host = {
    clock,
    log,
    redact,
    handle: (message, options = {}) =>
      activity.track(async (controller) => {
        checkMessage(message);
        const generation = current();
        // Routing may take time, so one conversation's messages are routed in turn and keep their order.
        const { turn } = await arrivals.run(conversationOf(message), async () => ({
          turn: takeTurn(generation, message, await routeMessage(generation, message), controller, options),
        }));
        return turn;
      }),
    route: (message) => routeMessage(current(), message),
    hold: (key, work) =>
      activity.track(() => lanes.run(key, () => withSession({ storage: host.use('storage'), host, key }, work))),
    isBusy: (key) => lanes.has(key) || activity.depth(key) > 0,
    interrupt: (key) => activity.interrupt(key),
    plugins: () => current().instances.map((instance) => instance.describe()),
    read: (key) => readSession(host.use('storage'), key),
    use: (slot) => current().use(slot),
    find: (slot) => current().find(slot),
    registered: (registry) => current().registered(registry),
    toolsFor: (route) => current().toolsFor(route),
    prepareContext: (request, context) => current().call('prepareContext', request, context),
    beforeCompact: (compaction) => current().call('beforeCompact', compaction),
    planSummary: (plan) => current().call('planSummary', plan),
    planMaintenance: (plan) => current().call('planMaintenance', plan),
    emit: (event) => host.background('An event', () => current().call('event', event)),
    background: (what, work) =>
      void activity.track(async ({ signal }) => {
        try {
          await work(signal);
        } catch (error) {
          if (!signal.aborted) log.warn(`${what} failed: ${messageOf(error)}`);
        }
      }),
  };
  return host;
}
