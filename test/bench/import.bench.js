// Imports OpenClaw states of 1 GB into files, or with --postgres into a database. Peak memory is that of the whole process.
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { closeSync, openSync, rmSync, statSync, writeFileSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { AGENT_DATABASE, AgentDatabase, linesOf, put, START, said } from '../support/openclaw.js';
import { startPostgres } from '../support/postgres.js';
import { COMMAND, chatter, round, scratch, verdict } from './support.js';

const BYTES = 1e9;
const LIMIT_MB = 300;
const PEAK = `process.on('exit', () => console.error('peak', process.resourceUsage().maxRSS))`;

let made = 0;
/** Messages of 0.3 to 2 KB, and every twentieth of 8 KB, which the database compresses. None is ever compacted. */
function* messages(isEnough) {
  for (let count = 0; !isEnough(count); count++) {
    const words = chatter(made, ++made % 20 === 0 ? 2200 : 30 + (made % 7) * 70);
    yield said(count % 2 ? `${words}-R` : words, { id: randomUUID() });
  }
}

function inDatabase(dir, messagesEach) {
  const agent = new AgentDatabase(dir);
  const isFull = () => statSync(join(dir, AGENT_DATABASE)).size >= BYTES;
  const isEnough = (count) => count >= messagesEach || (count % 1000 === 999 && isFull());
  agent.database.exec('PRAGMA journal_mode = OFF; BEGIN');
  for (let index = 0; !isFull(); index++) agent.window(`sms:direct:${index}`, randomUUID(), messages(isEnough));
  agent.database.exec('COMMIT; PRAGMA journal_mode = WAL');
  agent.close();
}

function inFile(dir) {
  const rows = { 'agent:main:main': { sessionId: 'one', updatedAt: START } };
  put(dir, 'agents/main/sessions/sessions.json', JSON.stringify(rows));
  const file = openSync(join(dir, 'agents/main/sessions/one.jsonl'), 'w');
  let bytes = 0;
  const entries = messages(() => bytes >= BYTES);
  for (const line of linesOf('one', entries, 3)) bytes += writeSync(file, `${line}\n`);
  closeSync(file);
}

const STATES = {
  'sessions of 400 messages in SQLite': (dir) => inDatabase(dir, 400),
  'one session in SQLite': (dir) => inDatabase(dir, Infinity),
  'one session in a file': inFile,
};

const server = process.argv.includes('--postgres') ? await startPostgres() : undefined;
for (const [name, make] of Object.entries(STATES)) {
  const [source, stateDir] = [scratch(), scratch()];
  made = 0;
  make(source);
  if (server) writeFileSync(join(stateDir, 'threadkeep.json'), JSON.stringify(server.config()));
  const args = ['--import', `data:text/javascript,${PEAK}`, COMMAND, 'import', 'openclaw', source, '--json'];
  const start = performance.now();
  const child = spawn(process.execPath, [...args, '--state-dir', stateDir], { env: {} });
  const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'exit')]);
  const seconds = (performance.now() - start) / 1000;
  if (code !== 0) throw new Error(stderr);
  const { sessions, entries } = JSON.parse(stdout);
  const megabytes = (Number(/peak (\d+)\n$/.exec(stderr)[1]) * 1024) / 1e6;
  verdict(
    `${name}: ${sessions} sessions and ${entries} entries in ${round(seconds)} s, peak ${round(megabytes)} MB (under ${LIMIT_MB})`,
    megabytes < LIMIT_MB && entries === made,
  );
  for (const dir of [source, stateDir]) rmSync(dir, { recursive: true });
}
await server?.stop();
