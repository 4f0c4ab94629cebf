import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, type PluginApi } from '@threadkeep/sdk';
import { Lanes, pause } from '@threadkeep/util';
import type { Database } from './database.js';
import { Mailbox } from './mailbox.js';

/** A turn's events go out together. */
const GATHER_MS = 25;
/** A gateway looks for events more often while they keep coming. */
const POLL_MS = { shortest: 25, busy: 250, idle: 1000 };
const IDLE_AFTER_MS = 10_000;
const MAX_ENTRY_IDS = 50;

interface Notice {
  /** Counts a sender's notices, so that one which is sent again is recognised. */
  serial: number;
  sessionKey: string;
  what: string;
  entryIds: string[];
}

/**
 * Passes events between gateways, once each and in their sender's order. They carry no text of a conversation.
 * @param isAtWork Whether this process has a turn that an event may have to stop.
 */
export function startRelay(
  api: Pick<PluginApi, 'on' | 'onServe' | 'onDispose' | 'emit' | 'log'>,
  database: Database,
  isAtWork: () => boolean,
): void {
  const mailbox = new Mailbox(database);
  const sends = new Lanes();
  const unsent: Notice[] = [];
  const lastSerialOf = new Map<string, number>();
  let nextSerial = 1;
  let isGathering = false;
  let lastEventAt = performance.now();

  /** What cannot be sent stays for the next try: with the next event, after the next poll, or on closing. */
  const send = (): Promise<void> =>
    sends.run('', async () => {
      const count = unsent.length;
      if (count === 0) return;
      const hasErasure = unsent.some(({ what }) => what === 'erased');
      try {
        await mailbox.send(JSON.stringify(unsent), hasErasure ? 'important' : 'ordinary');
        unsent.splice(0, count);
      } catch (error) {
        api.log.info(`Events were not passed on yet. ${messageOf(error)}`);
      }
    });

  /** Whether anything came. */
  async function poll(): Promise<boolean> {
    try {
      const mail = await mailbox.receive();
      for (const { sender, text } of mail) {
        for (const { serial, ...notice } of JSON.parse(text) as Notice[]) {
          if (serial <= (lastSerialOf.get(sender) ?? 0)) continue;
          lastSerialOf.set(sender, serial);
          api.emit({ type: 'relayed', ...notice });
        }
      }
      if (!isGathering) await send();
      return mail.length > 0;
    } catch (error) {
      api.log.debug(`The events of other gateways could not be read. ${messageOf(error)}`);
      return false;
    }
  }

  async function keepPolling(stop: AbortSignal): Promise<void> {
    let waitMs = POLL_MS.shortest;
    for (;;) {
      await pause(waitMs, stop);
      if (stop.aborted) return;
      const isIdle = !isAtWork() && performance.now() > lastEventAt + IDLE_AFTER_MS;
      waitMs = (await poll()) ? POLL_MS.shortest : Math.min(2 * waitMs, isIdle ? POLL_MS.idle : POLL_MS.busy);
    }
  }

  api.on('event', async (event) => {
    lastEventAt = performance.now();
    if (event.type === 'relayed' || event.type === 'modelCalled') return;
    const entryIds = event.type === 'committed' ? event.entries.slice(-MAX_ENTRY_IDS).map(({ id }) => id) : [];
    unsent.push({ serial: nextSerial++, sessionKey: event.sessionKey, what: event.type, entryIds });
    if (isGathering) return;
    isGathering = true;
    await sleep(GATHER_MS);
    isGathering = false;
    await send();
  });

  api.onServe(async () => {
    const stop = new AbortController();
    await poll();
    const polling = keepPolling(stop.signal);
    return async () => {
      stop.abort();
      await polling;
      // If this fails, the others give up on this gateway in time.
      await mailbox.stopReceiving().catch(() => {});
    };
  });

  api.onDispose(send);
}
