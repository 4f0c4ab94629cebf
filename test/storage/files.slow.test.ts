import { Hash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { withThreadkeep } from '@threadkeep/library/ai-sdk';
import { APICallError } from 'ai';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { open as openLibrary } from '../agent/own-loop/support.js';
import { FILE_WAYS, openWay, PDF_WAYS, pdf, photo, startSink } from '../support/file-ways.js';
import { tempDir } from '../support/files.js';
import { until } from '../support/kernel.js';
import { postgresBin, startPostgres } from '../support/postgres.js';
import { structured } from '../support/summaries.js';

setFlagsFromString('--expose-gc');
const collectGarbage = runInNewContext('gc');

const KIB = 2 ** 10;
const MIB = 2 ** 20;

let sink;
let database;
beforeAll(async () => {
  sink = await startSink();
  database = postgresBin && (await startPostgres());
});
afterAll(() => Promise.all([sink.close(), database?.stop()]));

const timesIn = (text, part) => text.split(part).length - 1;
const base64Of = ({ bytes }) => bytes.toString('base64');

/** The same file but for one byte, far from either end. */
function lookalike({ mediaType, bytes }) {
  const changed = Buffer.from(bytes);
  changed[5000] ^= 1;
  return { mediaType, bytes: changed };
}

async function entriesOf({ kernel, keyOf }, name) {
  const entries = [];
  for await (const entry of kernel.use('storage').scan({ key: keyOf(name) })) entries.push(entry);
  return entries;
}

/** How many characters or bytes `work` parses, hashes, encodes and decodes, in pieces of the size of a file. */
async function bytesHandledBy(work) {
  const spies = [
    [JSON, 'parse'],
    [Hash.prototype, 'update'],
    [Buffer, 'from'],
    [Buffer.prototype, 'toString'],
  ].map(([holder, name]) => vi.spyOn(holder, name));
  try {
    await work();
    const values = spies.flatMap(({ mock }) => [...mock.calls.flat(), ...mock.results.map(({ value }) => value)]);
    const lengths = values.map((value) => (typeof value === 'string' ? value.length : 0));
    return lengths.filter((length) => length > 50 * KIB).reduce((sum, length) => sum + length, 0);
  } finally {
    for (const spy of spies) spy.mockRestore();
  }
}

describe.for(['files', ...(postgresBin ? ['PostgreSQL'] : [])])('on %s', (storage) => {
  function place() {
    return { stateDir: tempDir(), config: { ...sink.config, ...(storage !== 'files' && database.config()) } };
  }
  async function open(name, options = place()) {
    const way = await openWay(name, options);
    onTestFinished(() => way.kernel.close());
    return way;
  }

  test.for(FILE_WAYS)('%s stores the bytes of a file once', async (name) => {
    const way = await open(name);
    const files = [photo(64 * KIB), ...(PDF_WAYS.includes(name) ? [pdf(64 * KIB)] : [])];
    for (const file of files) await way.send('s', 'Look.', file);
    await way.send('s', 'Thanks.');
    const stored = JSON.stringify(await entriesOf(way, 's'));
    expect(files.map((file) => timesIn(stored, base64Of(file)))).toEqual(files.map(() => 1));
  });

  test.for(['the AI SDK, new messages', 'the AI SDK, new messages, bytes', 'the Agents SDK'])(
    '%s sends a stored file as it was given, after a restart too',
    async (name) => {
      const prompts = [];
      const options = { ...place(), onPrompt: (prompt) => prompts.push(prompt) };
      const first = await open(name, options);
      await first.send('s', 'Look.', photo(64 * KIB));
      await first.send('s', 'Read.', pdf(64 * KIB));
      await first.kernel.close();
      await (await open(name, options)).send('s', 'Thanks.');
      const asked = (message) =>
        JSON.stringify(message.content, function (key, value) {
          return this[key] instanceof Uint8Array ? { bytes: Buffer.from(this[key]).toString('hex') } : value;
        });
      expect([prompts[2][0], prompts[2][2]].map(asked)).toEqual([prompts[0][0], prompts[1][2]].map(asked));
    },
  );

  test.for(FILE_WAYS.filter((name) => name.includes('SDK')))('a turn of %s reads no old file', async (name) => {
    const way = await open(name);
    const turns = [photo, pdf, photo, pdf].map((file, index) => [`File ${index}.`, file(256 * KIB)]);
    await way.seed('s', turns);
    await way.send('s', 'One.');
    expect(await bytesHandledBy(() => way.send('s', 'Two.'))).toBe(0);
  });

  test('a context with more bytes than all sessions share is not read again for each turn', async () => {
    const way = await open('our own turn');
    // No model takes photos as large as these, so the prompt needs none of them.
    const large = photo(6 * MIB);
    await way.seed(
      's',
      Array.from({ length: 9 }, (_, index) => [`Photo ${index}.`, large]),
    );
    await way.send('s', 'One.');
    expect(await bytesHandledBy(() => way.send('s', 'Two.'))).toBe(0);
  });

  test.for(['the inbox', 'the AI SDK', 'the Agents SDK'])('%s lets go of finished sessions’ files', async (name) => {
    const way = await open(name);
    const held = () => (collectGarbage(), (process.memoryUsage().heapUsed + process.memoryUsage().external) / MIB);
    await way.send('first', 'Hello.');
    const before = held();
    const large = photo(1.5 * MIB);
    for (let session = 0; session < 32; session++) {
      await way.send(`s${session}`, 'Look.', large);
      way.end();
    }
    // They have 64 MiB as base64, and a tree may hold its own copy.
    await until(() => expect(held() - before).toBeLessThan(48));
  });
});

test.for(FILE_WAYS.filter((name) => name !== 'the inbox').slice(1))(
  '%s tells apart files that differ in one byte',
  async (name) => {
    const way = await openWay(name, { stateDir: tempDir(), config: sink.config });
    onTestFinished(() => way.kernel.close());
    const files = [photo(64 * KIB), pdf(64 * KIB)].flatMap((file) => [file, lookalike(file)]);
    // Each is the first message of its call, so in a whole history it is an edit of the one before.
    for (const file of files) {
      await way.send('s', 'Look.', file);
      way.end();
    }
    const stored = JSON.stringify(await entriesOf(way, 's'));
    expect(files.map((file) => timesIn(stored, base64Of(file)))).toEqual([1, 1, 1, 1]);
  },
);

test.for([photo, pdf])(
  'lookalike files of one session and of two are recognised after a restart (%#)',
  async (make) => {
    const file = make(64 * KIB);
    const turns = {
      ada: [
        ['Mine.', file],
        ['And this.', lookalike(file)],
      ],
      bob: [['Mine.', lookalike(file)]],
    };
    const stateDir = tempDir();
    for (const _ of ['before', 'after']) {
      const way = await openWay('the AI SDK', { stateDir, config: sink.config });
      for (const [name, files] of Object.entries(turns)) {
        await way.seed(name, files);
        await way.send(name, 'One.');
        await way.send(name, 'Two.');
        const stored = JSON.stringify(await entriesOf(way, name));
        expect(files.map(([, each]) => timesIn(stored, base64Of(each)))).toEqual(files.map(() => 1));
      }
      await way.kernel.close();
    }
  },
);

test.for([photo, pdf])('a file that an app corrects by one byte is the one that is sent (%#)', async (make) => {
  let sent;
  const way = await openWay('the Agents SDK', {
    stateDir: tempDir(),
    config: sink.config,
    onPrompt: (input) => (sent = input),
  });
  onTestFinished(() => way.kernel.close());
  const file = make(64 * KIB);
  for (const each of [file, lookalike(file)]) {
    await way.clear('s');
    await way.seed('s', [['Look.', each]]);
    await way.send('s', 'And now?');
    expect(JSON.stringify(sent).includes(base64Of(each))).toBe(true);
  }
});

test('a caller’s message that an earlier release stored with its image twice is sent as it was given', async () => {
  const prompts = [];
  const options = { stateDir: tempDir(), config: sink.config, onPrompt: (prompt) => prompts.push(prompt) };
  const way = await openWay('the AI SDK, new messages, bytes', options);
  onTestFinished(() => way.kernel.close());
  const file = photo(KIB);
  const part = { type: 'file', data: { '$threadkeep.bytes': base64Of(file) }, mediaType: 'image/png' };
  await way.kernel.engine(way.keyOf('s')).append([
    {
      role: 'user',
      content: [{ type: 'image', data: base64Of(file), mimeType: 'image/png' }],
      timestamp: 0,
      native: { format: 'ai-sdk-v3', messages: [{ role: 'user', content: [part] }] },
    },
  ]);
  await way.send('s', 'What is it?');
  expect(prompts[0][0].content).toEqual([{ ...part, data: new Uint8Array(file.bytes) }]);
});

test.for(['answers', 'fails'])('a caller’s photo is freed after a call whose summariser %s', async (summariser) => {
  const { keep } = await openLibrary();
  const said = (role, text) => ({ role, content: [{ type: 'text', text }] });
  let summaries = 0;
  async function doGenerate({ prompt }) {
    const isSummary = prompt.at(-1).content[0].text !== 'Look.';
    if (isSummary) summaries++;
    if (isSummary && summariser === 'fails')
      throw new APICallError({ message: 'Overloaded', url: '', statusCode: 503, requestBodyValues: prompt });
    return {
      content: said('assistant', isSummary ? structured() : 'Noted.').content,
      finishReason: { unified: 'stop' },
    };
  }
  async function call() {
    const { bytes: data, mediaType } = photo(64 * KIB);
    const prompt = Array.from({ length: 26 }, (_, index) =>
      said(index % 2 ? 'assistant' : 'user', `Message ${index}. ${'word '.repeat(500)}`),
    );
    prompt.push({ role: 'user', content: [...said('user', 'Look.').content, { type: 'file', data, mediaType }] });
    const model = { specificationVersion: 'v3', provider: 'test', modelId: 'test', doGenerate };
    await withThreadkeep(model, keep.session('s'), { contextWindow: 20_000 }).doGenerate({ prompt });
    return new WeakRef(data);
  }
  const given = await call();
  await keep.kernel.idle();
  expect(summaries).toBeGreaterThan(0);
  await sleep(10);
  collectGarbage();
  expect(given.deref() === undefined).toBe(true);
});
