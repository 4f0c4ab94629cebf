import {
  CloseCodes,
  DefaultWebSocketManagerOptions,
  type SessionInfo,
  WebSocketShard,
  WebSocketShardEvents,
  WebSocketShardStatus,
} from '@discordjs/ws';
import type { ReadProgress } from '@threadkeep/channel';
import { isThreadkeepError, messageOf, ThreadkeepError } from '@threadkeep/sdk';
import { pause, waitAfter } from '@threadkeep/util';
import {
  type APIGatewayBotInfo,
  GatewayCloseCodes,
  type GatewayDispatchPayload,
  type GatewayIntentBits,
  Routes,
} from 'discord-api-types/v10';
import { BACKOFF, type Rest, WRONG_TOKEN } from './rest.js';

/** A gateway session, as far as it has been received. */
type Session = Omit<NonNullable<ReadProgress['session']>, 'holder'>;

interface SocketOptions {
  token: string;
  intents: GatewayIntentBits;
  gatewayInformation: APIGatewayBotInfo;
  /** The session to resume. */
  session?: Session;
  /** `session` is at this event's sequence number. */
  onDispatch(this: void, event: GatewayDispatchPayload, session: Session): void;
  signal: AbortSignal;
}

interface Closing {
  code?: number;
  cause?: Error;
  /** Absent if it cannot be resumed. */
  session?: Session;
}

const never = (): Promise<never> => new Promise(() => {});

/**
 * Runs one connection until it closes or `signal` aborts.
 *
 * Left to itself, a shard reconnects twice a second without end, even after a `destroy` that falls between two tries.
 * It asks for the session before each try, so an ended one gets no answer, and the caller decides when to go on.
 */
function runSocket({ session: resumed, onDispatch, signal, ...given }: SocketOptions): Promise<Closing> {
  return new Promise((resolve) => {
    let session = resumed;
    let cause: Error | undefined;
    let [hasStarted, hasHello, hasEnded] = [false, false, false];

    function end(code?: number): void {
      hasEnded = true;
      signal.removeEventListener('abort', stop);
      // Having reported a close, the shard says in the same tick whether the session survives it.
      queueMicrotask(() => resolve({ code, cause, session }));
    }

    function close(): void {
      // Any code but 1000 and 1001 leaves the session for the next start to resume.
      shard.destroy({ code: CloseCodes.Resuming }).catch(() => {});
    }

    function stop(): void {
      end();
      // Destroyed during its handshake, a shard leaves the socket open, with no listener for its errors.
      if (hasHello) close();
    }

    function retrieveSessionInfo(): SessionInfo | null | Promise<never> {
      if (hasStarted && shard.status === WebSocketShardStatus.Idle) end();
      hasStarted = true;
      if (hasEnded) return never();
      if (!session) return null;
      return { sessionId: session.id, resumeURL: session.url, sequence: session.sequence, shardId: 0, shardCount: 1 };
    }

    const shard = new WebSocketShard(
      {
        options: { ...DefaultWebSocketManagerOptions, ...given, shardCount: 1 },
        retrieveSessionInfo,
        updateSessionInfo(_, info) {
          session = info ? { id: info.sessionId, url: info.resumeURL, sequence: info.sequence } : undefined;
        },
        waitForIdentify: async () => (hasEnded ? never() : undefined),
      },
      0,
    );
    shard.on(WebSocketShardEvents.Hello, () => {
      hasHello = true;
      if (hasEnded) queueMicrotask(close);
    });
    shard.on(WebSocketShardEvents.Dispatch, (event) => {
      if (session && !signal.aborted) onDispatch(event, { ...session, sequence: event.s });
    });
    shard.on(WebSocketShardEvents.SocketError, (error) => (cause = error));
    shard.on(WebSocketShardEvents.Error, (error) => (cause = error));
    shard.on(WebSocketShardEvents.Closed, end);
    if (signal.aborted) return end();
    signal.addEventListener('abort', stop);
    // It rejects with the errors that are noted above.
    shard.connect().catch(() => {});
  });
}

/** Discord ends connections as a routine. After one that lasted this long, that is no failure. */
const HEALTHY_MS = 30_000;
/** Discord resets the token of a bot that uses up its session starts for the day. */
const SPARE_STARTS = 5;

export const MISSING_INTENT =
  'The bot may not read messages. Turn on Message Content Intent under Bot in the Developer Portal, and start again.';

/** The closes that another try would only repeat. */
const FATAL: Partial<Record<number, string>> = {
  [GatewayCloseCodes.AuthenticationFailed]: WRONG_TOKEN,
  [GatewayCloseCodes.DisallowedIntents]: MISSING_INTENT,
  [GatewayCloseCodes.ShardingRequired]:
    'The bot is in too many servers for one connection, and sharding is not supported.',
  [GatewayCloseCodes.InvalidShard]: 'The gateway refused the shard.',
  [GatewayCloseCodes.InvalidAPIVersion]: 'The gateway no longer takes this API version. Update Threadkeep.',
  [GatewayCloseCodes.InvalidIntents]: 'The gateway refused the intents as invalid. Update Threadkeep.',
};

interface GatewayOptions extends Omit<SocketOptions, 'gatewayInformation'> {
  rest: Rest;
  warn(this: void, problem: string): void;
}

function requireSessionStart({ session_start_limit: { remaining, reset_after: resetMs } }: APIGatewayBotInfo): void {
  if (remaining > SPARE_STARTS) return;
  const message = `The bot has started too many sessions today, and waits ${Math.ceil(resetMs / 60_000)} minutes.`;
  throw new ThreadkeepError('RATE_LIMITED', message, { retryable: true, retryAfterMs: resetMs });
}

/** Stays connected until `signal` aborts, resuming where it can. It rejects only for what the operator must put right. */
export async function stayConnected({ rest, warn, session, ...options }: GatewayOptions): Promise<void> {
  const { signal } = options;
  for (let failures = 0; !signal.aborted; ) {
    try {
      const gatewayInformation = await rest.get<APIGatewayBotInfo>(Routes.gatewayBot());
      if (!session) requireSessionStart(gatewayInformation);
      const began = performance.now();
      const closing = await runSocket({ ...options, gatewayInformation, session });
      const hasExpired = session && !closing.session;
      session = closing.session;
      const fatal = FATAL[closing.code ?? 0];
      if (fatal) throw new ThreadkeepError('CONFIG_INVALID', fatal);
      if (performance.now() - began > HEALTHY_MS) failures = 0;
      else if (!hasExpired) throw new Error(`The connection closed (${closing.cause?.message ?? closing.code}).`);
    } catch (error) {
      if (signal.aborted) return;
      if (isThreadkeepError(error, 'CONFIG_INVALID') || isThreadkeepError(error, 'WRONG_TOKEN')) throw error;
      warn(`${messageOf(error)} It will connect again.`);
      await pause(waitAfter(error, BACKOFF, ++failures), signal);
    }
  }
}
