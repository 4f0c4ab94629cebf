import { isThreadkeepError, messageOf, ThreadkeepError } from '@threadkeep/sdk';
import { pause, waitAfter } from '@threadkeep/util';
import { type APIGatewayBotInfo, GatewayCloseCodes, Routes } from 'discord-api-types/v10';
import { BACKOFF, type Rest, WRONG_TOKEN } from './rest.js';
import { runSocket, type SocketOptions } from './socket.js';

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
