import { SocketModeClient } from '@slack/socket-mode';
import { messageOf } from '@threadkeep/sdk';
import { untilAborted, withDeadline } from '@threadkeep/util';
import type { MessageEvent } from './message.js';
import { clientOptions, failureOf, SILENT } from './web.js';

const CONNECT_MS = 20_000;
/** Slack ends each connection after some hours. One that ends this soon has failed, and the next must wait. */
const HEALTHY_MS = 30_000;

interface Envelope {
  type: string;
  body?: { event?: MessageEvent };
  ack(this: void): Promise<void>;
}

interface Subscription {
  appToken: string;
  apiRoot: string;
  signal: AbortSignal;
  /** Called for each new connection, with a signal that aborts when it ends. */
  onConnect(this: void, connection: AbortSignal): void;
  /** Resolves when the event may be acknowledged. */
  handle(this: void, event: MessageEvent): Promise<void>;
}

async function acknowledgeOnceHandled({ type, body, ack }: Envelope, handle: Subscription['handle']): Promise<void> {
  const event = type === 'events_api' ? body?.event : undefined;
  if (event?.type === 'message' || event?.type === 'app_mention') await handle(event);
  await ack();
}

/** Resolves when the connection has ended. */
async function connectOnce({ appToken, apiRoot, signal, onConnect, handle }: Subscription): Promise<void> {
  const socket = new SocketModeClient({
    appToken,
    logger: SILENT,
    clientOptions: clientOptions(apiRoot, CONNECT_MS),
    // The client's own reconnect fails with an unhandled rejection, which ends the process.
    autoReconnectEnabled: false,
    // With the default of 5 seconds, a busy moment would cost the connection.
    clientPingTimeout: 15_000,
  });
  const ended = new Promise<void>((resolve) => socket.once('disconnected', resolve));
  const connection = new AbortController();
  socket.once('connected', () => onConnect(AbortSignal.any([signal, connection.signal])));
  // Whether the handling or the acknowledgement fails, Slack sends the event again.
  socket.on('slack_event', (envelope: Envelope) => void acknowledgeOnceHandled(envelope, handle).catch(() => {}));
  try {
    await withDeadline({ ms: CONNECT_MS, what: 'The handshake', signal }, () => socket.start());
    await untilAborted(ended, signal);
  } catch (error) {
    if (signal.aborted) return;
    // The client rejects with nothing when the socket closes before Slack's greeting.
    const reason = error ? messageOf(failureOf(error)) : 'The socket closed.';
    throw new Error(`Socket Mode did not connect. ${reason}`);
  } finally {
    connection.abort();
    await socket.disconnect();
  }
}

/** Passes on Slack's message events until the signal aborts. It rejects if a connection fails. */
export async function subscribe(subscription: Subscription): Promise<void> {
  const { signal } = subscription;
  while (!signal.aborted) {
    const began = performance.now();
    await connectOnce(subscription);
    if (!signal.aborted && performance.now() - began < HEALTHY_MS) throw new Error('The connection ended early.');
  }
}
