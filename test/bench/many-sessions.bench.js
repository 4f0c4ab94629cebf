// Listing one tenant's chats, loading one and erasing one, among 5,000 sessions and among 50,000.
import { createHash, randomUUID } from 'node:crypto';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { chatFormat } from '@threadkeep/formats/openai-chat';
import { openThreadkeep, storagePostgres } from '@threadkeep/library';
import { uiMessages } from '@threadkeep/library/ai-sdk';
import { hashOf } from '@threadkeep/util';
import pg from 'pg';
import { postgresBin, startPostgres } from '../support/postgres.js';
import { MASTRA } from './bill/libraries.js';
import { CHAT, CHATS_OF_A_TENANT, PAGE, ROUNDS, SIZES, spreadOver } from './many-sessions.js';
import { install, measure } from './peers.js';
import { median, round, scratch, timed, verdict } from './support.js';

const ERASURES = 15;
const LARGEST_RATIO = 1.5;

const nameOf = (index) => `t${Math.floor(index / CHATS_OF_A_TENANT)}:c${index}`;
const keyOf = (name) => `agent:main:app:${name.replace(':', '%3a')}`;
const digest = (key) => createHash('sha256').update(JSON.stringify(key)).digest('hex').slice(0, 32);

/** Stores one chat through the library, and returns copies of it under other keys. */
async function copiesOfAChat(options, size) {
  const keep = await openThreadkeep(options);
  const session = keep.session('model');
  await session.store(chatFormat, CHAT);
  const row = await keep.kernel.use('storage').get(session.key);
  const dumps = [];
  for await (const dump of keep.kernel.use('upkeep').dump(session.key)) dumps.push(dump);
  await keep.close();
  const [header, ...entries] = dumps[0].records;
  const bodies = entries.map((entry) => JSON.stringify(entry));
  const copies = Array.from({ length: size }, (_, index) => {
    const [key, sessionId] = [keyOf(nameOf(index)), randomUUID()];
    return {
      key,
      row: { ...row, sessionId, updatedAt: row.updatedAt - index },
      header: JSON.stringify({ ...header, id: sessionId, sessionKey: key }),
      // Each chat that has had a call has a log of its usage.
      log: `usage/${hashOf(key)}`,
    };
  });
  return { copies, bodies, leaf: entries.at(-1).id };
}

async function onFiles(size) {
  const stateDir = scratch();
  const { copies, bodies } = await copiesOfAChat({ stateDir }, size);
  const rows = {};
  mkdirSync(join(stateDir, '.threadkeep/data/usage'), { recursive: true });
  for (const { key, row, header, log } of copies) {
    rows[key] = { ...row, sessionFile: join(dirname(row.sessionFile), `${row.sessionId}.jsonl`) };
    writeFileSync(rows[key].sessionFile, `${[header, ...bodies].join('\n')}\n`);
    writeFileSync(join(stateDir, `.threadkeep/data/${log}.jsonl`), '');
  }
  for (const name of ['sessions.json', '.threadkeep/sessions.json.good'])
    writeFileSync(join(stateDir, 'agents/main/sessions', name), `${JSON.stringify(rows, null, 2)}\n`);
  const bytesWritten = () => Number(/wchar: (\d+)/.exec(readFileSync('/proc/self/io', 'utf8'))[1]);
  return { keep: await openThreadkeep({ stateDir }), bytesWritten };
}

async function onPostgres(server, client, size) {
  const options = { plugins: [storagePostgres], config: server.config({ schema: `of_${size}` }) };
  const { copies, bodies, leaf } = await copiesOfAChat(options, size);
  const given = copies.map(({ key, row, header, log }) => ({
    key,
    header,
    log,
    session: digest(key),
    fields: JSON.stringify(row),
    session_id: row.sessionId,
    at: row.updatedAt,
    transcript: `${row.sessionId}:${digest(key).slice(0, 12)}`,
  }));
  await client.query(`SET search_path = of_${size}`);
  await client.query(
    `WITH given AS (SELECT * FROM json_to_recordset($1) AS given (
       key text, header text, log text, session text, fields text, session_id text, at float8, transcript text)),
     a AS (INSERT INTO sessions SELECT session, key, 'main', at, transcript, fields FROM given),
     b AS (INSERT INTO transcripts (id, session, agent, session_id, header, length, bytes, leaf, modified_at)
       SELECT transcript, session, 'main', session_id, header, cardinality($2::text[]), $3, $4, at FROM given),
     c AS (INSERT INTO logs (name, token, body) SELECT log, gen_random_uuid(), '{}' FROM given)
     INSERT INTO entries SELECT transcript, place - 1, body FROM given, unnest($2::text[]) WITH ORDINALITY AS each (body, place)`,
    [JSON.stringify(given), bodies, bodies.join('\n').length, JSON.stringify(leaf)],
  );
  await client.query('VACUUM ANALYZE');
  const position = `SELECT (pg_current_wal_insert_lsn() - '0/0')::float8 AS bytes`;
  return {
    keep: await openThreadkeep(options),
    bytesWritten: async () => (await client.query(position)).rows[0].bytes,
  };
}

function expectCount(found, wanted) {
  if (found !== wanted) throw new Error(`Found ${found}, not ${wanted}.`);
}

/** The sizes take turns, so that a busy machine slows both alike. */
async function compare(storageName, stores) {
  const samples = {};
  const note = (work, place, value) => (samples[work] ??= SIZES.map(() => []))[place].push(value);

  for (let turn = 0; turn < ROUNDS; turn++) {
    for (const [place, { keep }] of stores.entries()) {
      const index = spreadOver(SIZES[place], turn);
      const prefix = nameOf(index).replace(/c\d+$/, '');
      const list = async () => {
        const { sessions, total } = await keep.list({ prefix, limit: PAGE });
        expectCount(`${sessions.length} of ${total}`, `${PAGE} of ${CHATS_OF_A_TENANT}`);
      };
      await keep.session(`other:${turn}`).store(chatFormat, CHAT);
      note('list a page after a write, ms', place, await timed(list));
      note('list it again, ms', place, await timed(list));
      const load = async () => expectCount((await uiMessages(keep.session(nameOf(index)))).length, CHAT.length);
      note('load a chat, ms', place, await timed(load));
    }
  }

  for (const [place, { keep }] of stores.entries()) {
    const ms = await timed(() => keep.session('model').erase());
    console.log(`       ${storageName}, the process's first erasure among ${SIZES[place]}: ${round(ms)} ms`);
  }
  for (let turn = 0; turn < ERASURES; turn++) {
    for (const [place, { keep, bytesWritten }] of stores.entries()) {
      const session = keep.session(nameOf(spreadOver(SIZES[place], turn)));
      const before = await bytesWritten();
      note('erase a chat, ms', place, await timed(() => session.erase()));
      note('erase a chat, kB written', place, ((await bytesWritten()) - before) / 1000);
      expectCount((await session.read(chatFormat)).length, 0);
    }
  }

  for (const [work, bySize] of Object.entries(samples)) {
    const [small, large] = bySize.map(median);
    const figures = `${round(small)} and ${round(large)}, ${round(large / small)}× (target ${LARGEST_RATIO}×)`;
    verdict(`${storageName}, ${work}: ${figures}`, large <= LARGEST_RATIO * small);
  }
  for (const { keep } of stores) await keep.close();
}

console.log(`Medians among ${SIZES.join(' and ')} sessions.`);
await compare('files', [await onFiles(SIZES[0]), await onFiles(SIZES[1])]);

if (postgresBin) {
  const server = await startPostgres();
  const client = new pg.Client(server.url);
  try {
    await client.connect();
    const stores = [await onPostgres(server, client, SIZES[0]), await onPostgres(server, client, SIZES[1])];
    // The first change to a page after a checkpoint logs all of it, so both sizes start from one.
    await client.query('CHECKPOINT');
    await compare('PostgreSQL', stores);
  } finally {
    await client.end();
    await server.stop();
  }
} else console.log('PostgreSQL skipped: set THREADKEEP_POSTGRES_BIN');

const loader = install(...MASTRA);
for (const size of SIZES) {
  const { listMs, loadMs } = measure('mastra-threads', { loader, size, dir: scratch() });
  console.log(
    `       Mastra on LibSQL among ${size}: list a page after a write ${round(listMs)} ms, load a chat ${round(loadMs)} ms`,
  );
}
