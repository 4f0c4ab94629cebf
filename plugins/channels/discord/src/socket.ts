import {
  CloseCodes,
  DefaultWebSocketManagerOptions,
  type SessionInfo,
  WebSocketShard,
  WebSocketShardEvents,
  WebSocketShardStatus,
} from '@discordjs/ws';
import type { APIGatewayBotInfo, GatewayDispatchPayload, GatewayIntentBits } from 'discord-api-types/v10';

/** A gateway session, as far as it has been received. */
interface Session {
  id: string;
  url: string;
  sequence: number;
}

export interface SocketOptions {
  token: string;
  intents: GatewayIntentBits;
  gatewayInformation: APIGatewayBotInfo;
  /** The session to resume. */
  session?: Session;
  /** `session` is at this event's sequence number. */
  onDispatch(this: void, event: GatewayDispatchPayload, session: Session): void;
  signal: AbortSignal;
}

/** How a connection ended. */
export interface Closing {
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
export function runSocket({ session: resumed, onDispatch, signal, ...given }: SocketOptions): Promise<Closing> {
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
