// A turn always runs as an attempt. A pipeline brings its own, and `handle` makes one in memory.
// All that differs between the two is in this file.
import { randomUUID } from 'node:crypto';
import { SEND_DEADLINE, sendNow } from '@threadkeep/conventions';
import {
  type Attempt,
  type Channel,
  type Delivery,
  type HandleOptions,
  type Host,
  type InboundMessage,
  isRetryable,
  type Route,
  type Turn,
} from '@threadkeep/sdk';
import { hashOf, inTime, retry, STORAGE_BACKOFF } from '@threadkeep/util';
import type { Holding } from '../engine/session.js';
import { Generation } from '../host/generation.js';

/** One try at a message, as the turn sees it. */
export interface TurnAttempt extends Omit<Attempt, 'stopping' | 'onStorageWait'>, HandleOptions {
  /**
   * `deliver` stores each delivery once, by its id, and the message is not finished until it has them all.
   * Otherwise `deliver` sends at once, and the caller is told what failed.
   */
  guaranteesDelivery: boolean;
  /** How the session is waited for and written. */
  holding: Pick<Holding, 'signal' | 'persist'>;
}

export interface TurnParts extends Pick<Turn, 'message' | 'signal'> {
  host: Host;
  generation: Generation;
  attempt: TurnAttempt;
  /** Aborts when the kernel closes without finishing its work. */
  halted: AbortSignal;
}

/** Whether a shutdown has cut the turn short, and a later attempt will go on with it. */
export const isSuspended = ({ attempt, halted }: TurnParts): boolean =>
  halted.aborted && attempt.willRetry(halted.reason);

/** An accepted message's commits wait for the storage, so that an outage costs no answer and no tool's result. */
function persistently(attempt: Attempt): Holding['persist'] {
  const shouldRetry = (error: unknown): boolean => {
    const isWorthwhile = isRetryable(error) && error.code !== 'LEASE_LOST';
    if (isWorthwhile) attempt.onStorageWait(error);
    return isWorthwhile;
  };
  return async (write, released) => {
    try {
      await write();
    } catch (error) {
      if (!shouldRetry(error)) throw error;
      await retry(write, { ...STORAGE_BACKOFF, shouldRetry, signal: AbortSignal.any([attempt.stopping, released]) });
      attempt.onStorageWait();
    }
  };
}

/** @param halted Aborts when the kernel closes without finishing its work. The message then stays in the queue. */
export function pipelineAttempt(attempt: Attempt, halted: AbortSignal): TurnAttempt {
  return {
    ...attempt,
    // Called on the original, since a copy lacks the methods of a class's instance.
    deliver: (delivery) => attempt.deliver?.(delivery),
    onStored: () => attempt.onStored?.(),
    confirm: () => attempt.confirm(),
    willRetry: (error) => attempt.willRetry(error),
    detach: (progress) => attempt.detach(progress),
    withdrawDraft: (draft) => attempt.withdrawDraft(draft),
    guaranteesDelivery: true,
    holding: { signal: halted, persist: persistently(attempt) },
  };
}

/** The only try at a message that was given to `handle`. Deliveries go to the caller's `deliver`, or else to the channel. */
export function directAttempt(host: Host, message: InboundMessage, route: Route, options: HandleOptions): TurnAttempt {
  const { id, text, replyTo } = message;
  const channels = host.registered('channels');
  const channelFor = ({ to }: Delivery): Channel | undefined => to && channels.get(to.channel);

  async function deliver(delivery: Delivery): Promise<void> {
    if (options.deliver) return inTime(SEND_DEADLINE, options.deliver(delivery));
    const channel = channelFor(delivery);
    if (channel) await sendNow(channel, delivery);
    else if (replyTo) throw new Error(`There is no channel "${replyTo.channel}" to send it on.`);
    if (replyTo && delivery.kind !== 'draft') host.emit({ type: 'announced', sessionKey: route.key, delivery });
  }

  return {
    ...options,
    turnId: id === undefined ? randomUUID() : hashOf(route.key, id, text),
    route,
    round: 0,
    wasOvertaken: false,
    interrupted: route.interrupt ? host.interrupt(route.key) : 0,
    deliver,
    withdrawDraft(draft) {
      if (!options.deliver)
        host.background('Withdrawing a draft', async () => channelFor(draft)?.withdrawDraft?.(draft));
    },
    confirm: async () => {},
    willRetry: () => false,
    detach: async () => {},
    guaranteesDelivery: false,
    // A message with an id has been acknowledged, so it is stored even if its turn is cancelled while it waits.
    holding: { signal: id === undefined ? options.signal : undefined },
  };
}
