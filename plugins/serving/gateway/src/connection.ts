import type { Duplex } from 'node:stream';
import { randomUUID } from 'node:crypto';
import { type Caller, callMethod, type Host, parseInput, ThreadkeepError, z } from '@threadkeep/sdk';
import { invalidRequest, Lanes, parseJson, Throttle } from '@threadkeep/util';
import type { RawData, WebSocket } from 'ws';
import { Client, type Clients } from './clients.js';
import { describeError } from './errors.js';
import { checkConnect, hello } from './handshake.js';
import { adaptParams } from './protocol-4-params.js';

const HANDSHAKE = { timeoutMs: 10_000, maxBytes: 65_536 };
const MAX_REQUESTS_IN_FLIGHT = 5000;
const POLICY_VIOLATION = 1008;
/** One read from a socket can hold hundreds of frames. */
const requests = new Throttle(8);

const requestSchema = z.object({
  type: z.literal('req'),
  id: z.string().max(256),
  method: z.string(),
  params: z.unknown().optional(),
});
/** What connections share. */
export interface Hub {
  host: Host;
  clients: Clients;
  token: string;
  allowedOrigins: readonly string[];
  startedAt: number;
  isDraining: boolean;
}

type Subscription = (client: Client, params: unknown, host: Host, caller: Caller) => Promise<object> | object;

/** Methods that change the connection itself. */
const SUBSCRIPTIONS: Record<string, Subscription> = {
  'sessions.subscribe': async (client, params, host, caller) => {
    // First, so that no change falls between the list and the events.
    client.watchesAll = true;
    if (client.protocol === 3 || Object.keys(params ?? {}).length === 0) return { subscribed: true };
    const filters = await adaptParams(host, 'sessions.list', params);
    return { subscribed: true, list: await callMethod(host.registered('methods'), 'sessions.list', filters, caller) };
  },
  'sessions.unsubscribe': (client) => ({ subscribed: (client.watchesAll = false) }),
  'sessions.messages.subscribe': async (client, params, host) => {
    const key = await keyIn(params, host);
    client.watchedKeys.add(key);
    return { subscribed: true, key };
  },
  'sessions.messages.unsubscribe': async (client, params, host) => {
    const key = await keyIn(params, host);
    client.watchedKeys.delete(key);
    return { subscribed: false, key };
  },
};

async function keyIn(params: unknown, host: Host): Promise<string> {
  const { key } = parseInput(z.strictObject({ key: z.string() }), params, 'params');
  return (await host.resolve(key)).key;
}

function parseRequest(data: Buffer): z.output<typeof requestSchema> {
  const frame = parseJson(data.toString());
  if (frame === undefined) throw invalidRequest('invalid request frame: it is not JSON');
  return parseInput(requestSchema, frame, 'request frame');
}

/** Speaks the protocol on one socket. Until a valid `connect`, any mistake closes it; afterwards it only earns an error. */
export function serveSocket(socket: WebSocket, connection: Duplex, hub: Hub): void {
  const { host, clients } = hub;
  const client = new Client(socket, connection);
  const left = new AbortController();
  const adapting = new Lanes();
  const caller: Caller = {
    signal: left.signal,
    emit: (event: string, payload: unknown) => client.emit(event, JSON.stringify(payload)),
  };
  const handshake = setTimeout(() => socket.close(POLICY_VIOLATION, 'no connect request'), HANDSHAKE.timeoutMs);
  let inFlight = 0;
  let isConnected = false;

  function dispatch(method: string, params: unknown): unknown {
    if (!isConnected) {
      const terms = checkConnect(method, params, hub.token);
      Object.assign(client, terms);
      caller.protocol = terms.protocol;
      clearTimeout(handshake);
      isConnected = true;
      return hello(host, hub.startedAt, Object.keys(SUBSCRIPTIONS), terms);
    }
    if (hub.isDraining && !method.endsWith('.abort'))
      throw new ThreadkeepError('CLOSED', 'The gateway is shutting down.');
    if (inFlight > MAX_REQUESTS_IN_FLIGHT)
      throw new ThreadkeepError(
        'QUEUE_FULL',
        `More than ${MAX_REQUESTS_IN_FLIGHT} requests are unanswered on this connection.`,
      );
    if (client.protocol === 3) return run(method, params);
    // Adapting may read the storage, and must not let a later message overtake an earlier one.
    return adapting.run('', () => adaptParams(host, method, params)).then((adapted) => run(method, adapted));
  }

  function run(method: string, params: unknown): unknown {
    if (Object.hasOwn(SUBSCRIPTIONS, method)) return SUBSCRIPTIONS[method]?.(client, params, host, caller);
    const known = host.registered('methods').get(method);
    if (client.isReadOnly && known && !known.readOnly)
      throw new ThreadkeepError(
        'MISSING_SCOPE',
        `missing scope: operator.write. Ask for it in connect to call ${method}.`,
      );
    return callMethod(host.registered('methods'), method, params, caller);
  }

  async function receive(data: Buffer): Promise<void> {
    let id: string | null = null;
    inFlight++;
    try {
      if (!isConnected && data.length > HANDSHAKE.maxBytes)
        throw invalidRequest(`the connect frame may have at most ${HANDSHAKE.maxBytes} bytes`);

      const request = parseRequest(data);
      id = request.id;
      const isGreeting = !isConnected;
      client.send({ type: 'res', id, ok: true, payload: await dispatch(request.method, request.params) });
      if (isGreeting && !left.signal.aborted) clients.welcome(client);
    } catch (cause) {
      const error = describeError(cause, host, client.protocol);
      client.send({ type: 'res', id, ok: false, error });
      if (!isConnected) socket.close(POLICY_VIOLATION, error.message.replace(/[^ -~]/g, '?').slice(0, 120));
    } finally {
      inFlight--;
    }
  }

  // As background work, a request under way is answered before the kernel closes.
  socket.on('message', (data: RawData) => {
    if (socket.readyState !== socket.OPEN) return;
    void requests.pass().then(() => host.background('A request', () => receive(data as Buffer)));
  });
  socket.on('close', () => {
    clearTimeout(handshake);
    clients.delete(client);
    left.abort(new ThreadkeepError('CANCELLED', 'The client left.'));
  });
  client.send({ type: 'event', event: 'connect.challenge', payload: { nonce: randomUUID(), ts: host.clock.now() } });
}
