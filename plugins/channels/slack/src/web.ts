import { SocketModeClient } from '@slack/socket-mode';
import {
  type Logger,
  LogLevel,
  WebAPIPlatformError,
  WebAPIRateLimitedError,
  type WebClientOptions,
} from '@slack/web-api';
import { markupError, sendError } from '@threadkeep/channel';
import { messageOf, type ThreadkeepError } from '@threadkeep/sdk';
import { untilAborted, withDeadline } from '@threadkeep/util';
import type { MessageEvent } from './message.js';

/** Slack's own troubles, and credentials that the operator can correct. Any other refusal is final. */
const RETRYABLE = new Set([
  'internal_error',
  'fatal_error',
  'service_unavailable',
  'request_timeout',
  'ratelimited',
  'rate_limited',
  'message_limit_exceeded',
  'team_added_to_org',
  'org_login_required',
  'not_authed',
  'invalid_auth',
  'not_allowed_token_type',
  'token_expired',
  'token_revoked',
  'account_inactive',
  'missing_scope',
]);
const BAD_BLOCKS = new Set(['invalid_blocks', 'invalid_blocks_format', 'msg_blocks_too_long']);

const ignore = (): void => {};

/** The clients would write to the console. Whatever matters, they also throw. */
const SILENT: Logger = {
  debug: ignore,
  info: ignore,
  warn: ignore,
  error: ignore,
  setLevel: ignore,
  setName: ignore,
  getLevel: () => LogLevel.ERROR,
};

/** For a client that makes one try: by default it would go on for half an hour, behind the outbox's back. */
export const clientOptions = (apiRoot: string, timeout: number): WebClientOptions => ({
  slackApiUrl: `${apiRoot.replace(/\/$/, '')}/api/`,
  logger: SILENT,
  retryConfig: { retries: 0 },
  rejectRateLimitedCalls: true,
  timeout,
});

/** Slack's word for why it refused a call. The client puts a body that is not JSON in the same place. */
export const refusalIn = (error: unknown): string | undefined =>
  error instanceof WebAPIPlatformError && /^\w+$/.test(error.data.error) ? error.data.error : undefined;

export function failureOf(error: unknown): ThreadkeepError {
  if (error instanceof WebAPIRateLimitedError) return sendError('The call was rate limited.', 429, error.retryAfter);
  if (!(error instanceof WebAPIPlatformError)) return sendError(messageOf(error));
  const refusal = refusalIn(error);
  if (!refusal) return sendError('The answer was not from Slack’s API.');
  const message = `The call was refused: ${refusal}.`;
  if (BAD_BLOCKS.has(refusal)) return markupError(message);
  return sendError(message, RETRYABLE.has(refusal) ? undefined : 400);
}

/** For `catch`: throws the error that tells the outbox whether to try again. */
export function fail(error: unknown): never {
  throw failureOf(error);
}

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
