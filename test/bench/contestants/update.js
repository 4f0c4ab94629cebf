// Updates rows of a store, one at a time and a hundred at once, with OpenClaw if `peer` is given.
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { manyRows, median, timed } from '../support.js';

const { peer, rows: count, seconds, bursts } = JSON.parse(process.argv[2]);
const stateDir = process.env.OPENCLAW_STATE_DIR;
const storePath = join(stateDir, 'agents/main/sessions/sessions.json');
const rows = manyRows(count);
const keys = Object.keys(rows);
mkdirSync(dirname(storePath), { recursive: true });

// The field is one whose change is synced. A turn's token counts alone are not.
async function ours() {
  writeFileSync(storePath, JSON.stringify(rows, null, 2));
  const { createKernel, storageJsonl } = await import('@threadkeep/library');
  const storage = (await createKernel({ plugins: [storageJsonl], stateDir })).use('storage');
  return async (key, contextTokens) => {
    const lease = await storage.acquire(key);
    await storage.commit(lease, { patch: { contextTokens } });
    await lease.release();
  };
}

async function openClaw() {
  // Or its cleanup would cut the store down to 500 rows.
  writeFileSync(
    join(stateDir, 'openclaw.json'),
    JSON.stringify({ session: { maintenance: { mode: 'warn', maxEntries: 1e6 } } }),
  );
  const store = await (await import(peer)).default('openclaw/plugin-sdk/session-store-runtime');
  if (store.upsertSessionEntry)
    for (const sessionKey of keys) await store.upsertSessionEntry({ storePath, sessionKey, entry: rows[sessionKey] });
  else writeFileSync(storePath, JSON.stringify(rows, null, 2));
  return async (sessionKey, contextTokens) => {
    if (
      (await store.updateSessionStoreEntry({ storePath, sessionKey, update: async () => ({ contextTokens }) }))
        ?.contextTokens !== contextTokens
    )
      throw new Error('The row was not updated.');
  };
}

const update = await (peer ? openClaw() : ours());
let done = 0;
const next = () => update(keys[(++done * 7919) % count], count + done);

/** The mean over a stretch of time, so that snapshots are part of it. */
async function meanFor(ms) {
  const [first, start] = [done, performance.now()];
  while (performance.now() < start + ms) await next();
  return (performance.now() - start) / (done - first);
}

await meanFor(2000);
const one = await meanFor(seconds * 1000);
const hundred = [];
for (let burst = 0; burst < bursts; burst++)
  hundred.push(await timed(() => Promise.all(Array.from({ length: 100 }, next))));
console.log(JSON.stringify({ one, hundred: median(hundred) }));
process.exit();
