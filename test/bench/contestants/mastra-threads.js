// Lists one resource's threads and loads one, in Mastra's memory on LibSQL.
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { CHAT, CHATS_OF_A_TENANT, PAGE, ROUNDS, spreadOver } from '../many-sessions.js';
import { median, timed } from '../support.js';

const { loader, size, dir } = JSON.parse(process.argv[2]);
const { default: load } = await import(loader);
const { Memory } = await load('@mastra/memory');
const { LibSQLStore } = await load('@mastra/libsql');

const path = join(dir, 'memory.db');
const memory = new Memory({ storage: new LibSQLStore({ id: 'threads', url: `file:${path}` }) });

async function store(threadId, resourceId) {
  const now = new Date();
  await memory.saveThread({ thread: { id: threadId, resourceId, title: '', createdAt: now, updatedAt: now } });
  const messages = CHAT.map(({ role, content }, index) => ({
    id: `${threadId}-${index}`,
    threadId,
    resourceId,
    role,
    createdAt: new Date(now.getTime() + index),
    content: { format: 2, parts: [{ type: 'text', text: content }] },
  }));
  await memory.saveMessages({ messages });
}

// As for Threadkeep, one chat is stored through the library and then copied.
await store('model', 'model');
const database = new DatabaseSync(path);
function copyRows(table, where, changed) {
  const columns = database.prepare(`SELECT name FROM pragma_table_info('${table}')`).all();
  database.exec(`WITH RECURSIVE numbers (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n < ${size - 1})
    INSERT INTO ${table} SELECT ${columns.map(({ name }) => changed[name] ?? `"${name}"`)} FROM numbers CROSS JOIN ${table} WHERE ${where}`);
}
const resourceId = `'t' || (n / ${CHATS_OF_A_TENANT})`;
copyRows('mastra_threads', `id = 'model'`, { id: `'c' || n`, resourceId });
copyRows('mastra_messages', `thread_id = 'model'`, { id: `n || id`, thread_id: `'c' || n`, resourceId });
database.exec('PRAGMA wal_checkpoint');

const [lists, loads] = [[], []];
for (let turn = 0; turn < ROUNDS; turn++) {
  const index = spreadOver(size, turn);
  const tenant = `t${Math.floor(index / CHATS_OF_A_TENANT)}`;
  let threads, messages;
  await store(`other${turn}`, 'other');
  const page = { filter: { resourceId: tenant }, perPage: PAGE, orderBy: { field: 'updatedAt', direction: 'DESC' } };
  lists.push(await timed(async () => ({ threads } = await memory.listThreads(page))));
  const chat = { threadId: `c${index}`, resourceId: tenant, perPage: false };
  loads.push(await timed(async () => ({ messages } = await memory.recall(chat))));
  if (threads.length !== PAGE || messages.length !== CHAT.length) throw new Error('Mastra gave other rows.');
}
console.log(JSON.stringify({ listMs: median(lists), loadMs: median(loads) }));
process.exit();
