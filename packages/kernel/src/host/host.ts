import { asStored } from '@threadkeep/conventions';
import {
  type Clock,
  type Engine,
  type EngineOptions,
  type HandleOptions,
  type Host,
  type InboundMessage,
  type Logger,
  messageOf,
  type Route,
  ThreadkeepError,
  type TurnResult,
} from '@threadkeep/sdk';
import { Lanes } from '@threadkeep/util';
import { SessionEngine } from '../engine/engine.js';
import { type Holding, Holds, readSession } from '../engine/session.js';
import { directAttempt, pipelineAttempt } from '../turn/attempts.js';
import { checkContext, withCredentials } from '../turn/turn-context.js';
import { withEvents } from '../turn/turn-events.js';
import { Admission, Turns } from '../turn/turns.js';
import type { Activity } from './activity.js';
import type { Generation } from './generation.js';
import { fieldsOf } from './row-fields.js';

export interface HostParts {
  clock: Clock;
  log: Logger;
  activity: Activity;
  redact(this: void, text: string): string;
  generation(this: void): Generation;
  readOnly: boolean;
}

export const refuseChange = (): Promise<never> =>
  Promise.reject(new ThreadkeepError('READ_ONLY', 'This kernel only reads. It runs no turn and changes no session.'));

/** The restriction is added after routing, so that no `routeSession` tap can drop it. */
const routeOfTurn = (route: Route, { toolsAllow }: InboundMessage): Route =>
  toolsAllow ? { ...route, toolsAllow } : route;

/** Puts the kernel's parts behind the `Host` contract. `share` is `hold` for a tap that the holder may be waiting for. */
export function createHost({ clock, log, activity, redact, generation, readOnly }: HostParts): {
  host: Host;
  share: Host['hold'];
} {
  const holds = new Holds();
  const admission = new Admission(generation);
  const holding = (key: string): Holding => ({
    storage: host.use('storage'),
    rowFields: generation().declarations.rowFields,
    host,
    key,
  });

  function engine(sessionKey: string, { agentId, signal, notify, verbatim }: EngineOptions = {}): Engine {
    if (typeof sessionKey !== 'string' || !sessionKey.trim())
      throw new ThreadkeepError('BAD_KEY', 'An engine needs a session key.');
    // Operations keep the order of their calls, although each is routed before it takes its place in the lane.
    const operations = new Lanes();
    return new SessionEngine({
      host,
      signal: signal ? AbortSignal.any([signal, activity.halted]) : activity.halted,
      isUnattended: false,
      notify: async (text) => host.background('A notice', async () => notify?.(text)),
      hold: (work) =>
        activity.track(() =>
          operations.run('', async () => {
            const route = { ...(await host.resolve(sessionKey, agentId)), ...(verbatim && { verbatim }) };
            return host.hold(route.key, (session) => work({ route, session, generation: generation() }));
          }),
        ),
    });
  }

  function handle(message: InboundMessage, options: HandleOptions): Promise<TurnResult> {
    const { context, onEvent } = options;
    return activity.track(async (controller) => {
      if (context) checkContext(context);
      // The turn is wrapped, so that the conversation's next message waits only until it has its place.
      const placed = await admission.admit(message, async (routed) => {
        const restricted = routeOfTurn(routed, message);
        const route = context?.credentials ? withCredentials(restricted, host, context.credentials) : restricted;
        // As from the queue, so that commands and taps get the same text either way.
        const stored = await asStored(host, route.key, message);
        onEvent?.({ type: 'start', sessionKey: route.key });
        return { turn: turns.take(stored, directAttempt(host, stored, route, options), controller) };
      });
      return placed.turn;
    });
  }

  const host: Host = {
    clock,
    log,
    redact,
    engine,
    handle: (message, options = {}) => withEvents(options, log, (followed) => handle(message, followed)),
    route: (message) => admission.route(message),
    resolve: (sessionKey, agentId) => admission.route({ text: '', sessionKey, agentId }),
    admit: (message, place) => activity.track(() => admission.admit(message, place)),
    attempt: (message, attempt) =>
      activity.track((controller) => {
        const route = routeOfTurn(attempt.route, message);
        return turns.take(message, { ...pipelineAttempt(attempt, activity.halted), route }, controller);
      }),
    tell: (message, attempt, kind, text) =>
      activity.track(() => turns.tell(message, pipelineAttempt(attempt, activity.halted), kind, text)),
    hold: (key, work) => activity.track(async () => holds.hold(holding(key), work)),
    isBusy: (key) => holds.has(key) || activity.depth(key) > 0,
    interrupt: (key) => activity.interrupt(key),
    plugins: () => generation().plugins(),
    read: (key) => readSession(host.use('storage'), key),
    use: (slot) => generation().use(slot),
    find: (slot) => generation().find(slot),
    registered: (registry) => generation().registered(registry),
    toolsFor: (route) => generation().toolsFor(route),
    prepareTools: (route) => generation().prepareTools(route),
    allowsTool: (name, route) => generation().allowsTool(name, route),
    fieldsOf: (row, lifetime) => fieldsOf(generation().declarations.rowFields, row, lifetime),
    call: (hook, ...args) => generation().call(hook, ...args),
    // Its taps' failures are logged by the hook.
    emit: (event) => void activity.track(() => generation().call('event', event)),
    background: (what, work) =>
      void activity.track(async ({ signal }) => {
        try {
          await work(signal);
        } catch (error) {
          if (!signal.aborted) log.warn(`${what} failed: ${messageOf(error)}`);
        }
      }),
  };
  const turns = new Turns(host, activity, holds, generation);
  if (readOnly) {
    for (const name of ['handle', 'admit', 'attempt', 'tell', 'hold'] as const) host[name] = refuseChange;
    return { host, share: refuseChange };
  }
  return { host, share: (key, work) => activity.track(async () => holds.share(holding(key), work)) };
}
