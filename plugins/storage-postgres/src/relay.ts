import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, type PluginApi } from '@threadkeep/sdk';
import { pause } from '@threadkeep/util';
import type { Database } from './database.js';

/** A turn's events go out together. */
const GATHER_MS = 25;
const RECONNECT_MS = 500;
const MAX_PAYLOAD_BYTES = 7999;
const MAX_ENTRY_IDS = 50;

interface Notice {
  from: string;
  sessionKey: string;
  what: string;
  entryIds: string[];
}

/** Passes events between gateways. They carry no text, and one sent while a gateway is cut off never reaches it. */
export function startRelay(
  api: Pick<PluginApi, 'on' | 'onServe' | 'emit' | 'log'>,
  database: Database,
  channel: string,
  self: string,
): void {
  let batch: Set<string> | undefined;
  api.on('event', async (event) => {
    if (event.type === 'relayed' || event.type === 'modelCalled') return;
    const entryIds = event.type === 'committed' ? event.entries.slice(-MAX_ENTRY_IDS).map(({ id }) => id) : [];
    const payload = JSON.stringify({
      from: self,
      sessionKey: event.sessionKey,
      what: event.type,
      entryIds,
    } satisfies Notice);
    if (Buffer.byteLength(payload) > MAX_PAYLOAD_BYTES) return;
    if (batch?.add(payload)) return;
    const payloads = (batch = new Set([payload]));
    await sleep(GATHER_MS);
    batch = undefined;
    await database
      .query('SELECT pg_notify($1, payload) FROM unnest($2::text[]) AS payload', [channel, [...payloads]], {
        once: true,
      })
      .catch((error: unknown) => api.log.info(`Events were not passed on. ${messageOf(error)}`));
  });

  async function listen(stop: AbortSignal, onReady: () => void): Promise<void> {
    const client = database.client().on('error', () => {});
    client.on('notification', ({ payload = '' }) => {
      // Anyone on the database may use the channel's name.
      if (!payload.startsWith('{"from":"')) return;
      const { from, ...notice } = JSON.parse(payload) as Notice;
      if (from !== self) api.emit({ type: 'relayed', ...notice });
    });
    try {
      await client.connect();
      await client.query(`LISTEN "${channel}"`);
      onReady();
      await once(client, 'end', { signal: stop });
    } finally {
      onReady();
      await client.end();
    }
  }

  api.onServe(async () => {
    const stop = new AbortController();
    let listening: Promise<void> | undefined;
    await new Promise<void>((ready) => {
      listening = (async () => {
        while (!stop.signal.aborted) await listen(stop.signal, ready).catch(() => pause(RECONNECT_MS, stop.signal));
      })();
    });
    return () => {
      stop.abort();
      return listening;
    };
  });
}
