import type { PluginApi } from '@threadkeep/sdk';
import { upgradeQueue } from '@threadkeep/storage-kit';
import { Database } from './database.js';
import type { Options } from './index.js';
import { Leases } from './leases.js';
import { migrate } from './migrations.js';
import { PostgresQueue } from './queue.js';
import { recordsIn } from './records.js';
import { startRelay } from './relay.js';
import { linkedRows, rowsIn } from './rows.js';
import { searchIndexIn } from './search-index.js';
import { Transcripts } from './transcripts.js';
import { oldIdsIn } from './upgrade.js';
import { idSuffix, upkeepIn } from './upkeep.js';
import { Writers } from './writers.js';

export async function open(
  api: Omit<PluginApi, 'config' | 'options'>,
  options: Options,
  timeoutMs: number,
): Promise<void> {
  const database = new Database(options, timeoutMs);
  api.onDispose(() => database.close());
  const isUpToDate = await migrate(database, options.schema, api.isReadOnly);
  const leases = new Leases(database, options.leaseSeconds, timeoutMs, api.log);
  api.onDispose(() => leases.close());
  const transcripts = new Transcripts(database);
  const writers = new Writers(database, leases, transcripts, api.clock);

  api.provide('storage', {
    isShared: true,
    otherGateways: () => leases.otherGateways(),
    acquire: (key, signal) => writers.acquire(key, signal),
    commit: (lease, change) => writers.commit(lease, change),
    remove: (lease, how) => writers.remove(lease, how?.archive ?? true),
    erase: (lease) => writers.erase(lease),
    ...rowsIn(database, transcripts, (key) => writers.held(key)),
    linkedRows: isUpToDate ? (key) => linkedRows(database, key) : undefined,
    searchIndex: isUpToDate ? searchIndexIn(database) : undefined,
    describe: () => `${database.address} (schema ${options.schema})`,
  });
  api.provide('upkeep', upkeepIn(database, transcripts, isUpToDate));
  api.provide('records', recordsIn(database));
  api.provide('queue', new PostgresQueue(database, leases));
  api.on('event', (event) => {
    if (event.type === 'relayed' && event.what === 'erased') transcripts.forget(idSuffix(event.sessionKey));
  });
  api.onServe(async () => upgradeQueue(api, await oldIdsIn(database)));
  if (isUpToDate) startRelay(api, database, () => leases.holdsAny);
}
