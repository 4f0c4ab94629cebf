// Turns a second on PostgreSQL, with one gateway and with two. Needs THREADKEEP_POSTGRES_BIN.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { openSocket, TOKEN } from '../support/gateway.js';
import { postgresBin, startPostgres } from '../support/postgres.js';
import { percentile, remoteModel, round, scratch, startGateway, timed } from './support.js';

const TALKERS = 32;
const TURNS_IN_A_SESSION = 10;

if (!postgresBin) {
  console.log('skipped: set THREADKEEP_POSTGRES_BIN');
  process.exit();
}
const [database, model] = await Promise.all([startPostgres(), remoteModel({ contextWindow: 200_000 })]);

async function measure(name, count, storage) {
  const config = JSON.stringify({ ...model.config, ...storage, gateway: { auth: { token: TOKEN } } });
  const dirs = Array.from({ length: count }, scratch);
  for (const dir of dirs) writeFileSync(join(dir, 'threadkeep.json'), config);
  const gateways = await Promise.all(dirs.map(startGateway));
  const clients = await Promise.all(gateways.map(({ url }) => openSocket(url)));

  async function talk(phase, seconds) {
    const [latencies, end] = [[], performance.now() + seconds * 1000];
    const talker = async (_, index) => {
      for (let turn = 0; performance.now() < end; turn++) {
        const key = `${phase}-${index}-${Math.floor(turn / TURNS_IN_A_SESSION)}`;
        latencies.push(
          await timed(
            async () =>
              (await clients[index % count].chat(key, 'Hello.')).state === 'final' ||
              Promise.reject(new Error('A turn failed.')),
          ),
        );
      }
    };
    const ms = await timed(() => Promise.all(Array.from({ length: TALKERS }, talker)));
    return `${round((1000 * latencies.length) / ms)} turns a second, p99 ${round(percentile(latencies, 0.99))} ms`;
  }
  await talk('warm', 6);
  console.log(`${name}: ${await talk('measured', 10)}`);
  await Promise.all(gateways.map(({ stop }) => stop()));
}

try {
  await measure('files, one gateway', 1, {});
  await measure('PostgreSQL, one gateway', 1, database.config());
  await measure('PostgreSQL, two gateways', 2, database.config());
} finally {
  model.close();
  await database.stop();
}
