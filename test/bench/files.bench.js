// What files cost: the memory that finished sessions keep, and a turn's processor time with many photos behind it.
// Each case has a process of its own. With THREADKEEP_POSTGRES_BIN, `--postgres` plays them on PostgreSQL.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { FILE_WAYS, openWay, PDF_WAYS, pdf, photo, startSink } from '../support/file-ways.js';
import { startPostgres } from '../support/postgres.js';
import { median, round, scratch, verdict } from './support.js';

const MIB = 2 ** 20;
const TARGET = 1.5;
const WARM_UP = 4;
const TURNS = 15;

async function usedMemory() {
  // Buffers are freed a moment after the collection that finds them, and pages later still.
  for (let pass = 0; pass < 4; pass++) await sleep(100).then(() => gc());
  const { heapUsed, external, rss } = process.memoryUsage();
  return { held: (heapUsed + external) / MIB, rss: rss / MIB };
}

async function memory(way, { kind }) {
  const figures = [];
  for (let session = 1; session <= 300; session++) {
    await way.send(`s${session}`, 'Look.', { photo, pdf }[kind](MIB));
    way.end();
    if (session === 30 || session === 300) figures.push(await usedMemory());
  }
  return figures;
}

/** The two sessions take turns, so that neither has a warmer process. Gives the median of each, in milliseconds. */
async function oneWordTurns(way) {
  const times = { few: [], many: [] };
  await usedMemory();
  for (let turn = 0; turn < WARM_UP + TURNS; turn++) {
    for (const name of ['few', 'many']) {
      const before = process.cpuUsage();
      await way.send(name, `Word${turn}`);
      const { user, system } = process.cpuUsage(before);
      if (turn >= WARM_UP) times[name].push((user + system) / 1000);
    }
  }
  return { few: median(times.few), many: median(times.many) };
}

async function turns(way) {
  // Both sessions have 100 turns, so only their photos differ.
  for (const [name, photos] of Object.entries({ few: 10, many: 100 })) {
    const turnAt = (_, index) => [`Look at ${index}.`, index < 100 - photos ? undefined : photo(1.5 * MIB)];
    await way.seed(name, Array.from({ length: 100 }, turnAt));
  }
  const before = await oneWordTurns(way);
  for (const name of ['few', 'many']) if (!(await way.compact(name))) throw new Error('Nothing was compacted.');
  return { 'in the context': before, compacted: await oneWordTurns(way) };
}

async function main({ postgres, only = '' }) {
  const model = await startSink();
  const database = postgres ? await startPostgres() : undefined;

  async function play(title, given, judge) {
    if (!new RegExp(only).test(title)) return;
    const config = { ...model.config, ...database?.config() };
    const child = fork(new URL(import.meta.url), ['--case', JSON.stringify({ ...given, config })]);
    child.on('message', (figures) => judge(title, figures));
    if ((await once(child, 'exit'))[0] !== 0) verdict(`${title}: failed`, false);
  }
  const judgeMemory = (title, [few, many]) =>
    verdict(
      `${title}: 30 sessions hold ${round(few.held)} MiB and 300 hold ${round(many.held)}; RSS ${round(few.rss)} and ${round(many.rss)}; target ${TARGET} times`,
      many.held < TARGET * few.held && many.rss < TARGET * few.rss,
    );
  function judgeTurns(title, figures) {
    for (const [where, { few, many }] of Object.entries(figures))
      verdict(
        `${title}, photos ${where}: ${round(few)} ms with 10 and ${round(many)} with 100, target ${TARGET} times`,
        many < TARGET * few,
      );
  }

  for (const way of FILE_WAYS.filter((name) => !name.endsWith('bytes'))) {
    await play(`memory, photos, ${way}`, { way, kind: 'photo' }, judgeMemory);
    if (PDF_WAYS.includes(way)) await play(`memory, PDFs, ${way}`, { way, kind: 'pdf' }, judgeMemory);
  }
  // The endpoint's client sends all its photos with each request, and 100 are more than a request may hold.
  for (const way of FILE_WAYS.filter((name) => name !== 'the endpoint')) {
    await play(`a turn, ${way}`, { way }, judgeTurns);
  }
  model.close();
  await database?.stop();
}

const options = { postgres: { type: 'boolean' }, only: { type: 'string' }, case: { type: 'string' } };
const { values } = parseArgs({ options });
if (values.case) {
  const given = JSON.parse(values.case);
  const way = await openWay(given.way, { stateDir: scratch(), config: given.config, isBare: !given.kind });
  const figures = await (given.kind ? memory : turns)(way, given);
  await way.kernel.close();
  process.send(figures, () => process.exit());
} else await main(values);
