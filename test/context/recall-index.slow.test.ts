import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, rmSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { modelServer } from '../support/cli.js';
import { boot, gate, MAIN, until } from '../support/kernel.js';
import { byTopic, indexChecks, openRecall, openWithEmbedder, THINGS } from '../support/recall.js';
import { placesOf } from '../support/traces.js';

const folderOf = ({ stateDir }) => join(stateDir, '.threadkeep/search');
const fileOf = (app) => join(folderOf(app), 'index.sqlite');
const edit = (path, change) => writeFileSync(path, change(readFileSync(path, 'latin1')), 'latin1');
const filler = (count) => Array.from({ length: count }, (_, index) => `line ${index} w${index}x`);

describe('the index on files', () => {
  indexChecks(() => ({}));

  test('it is private, and is rebuilt when it is damaged, missing or of another version', async () => {
    let app = await openRecall();
    await app.store([...filler(300), 'the tulip']);
    expect(await app.texts('tulip')).toEqual(['the tulip']);
    const files = readdirSync(folderOf(app)).map((name) => statSync(join(folderOf(app), name)));
    const modes = [statSync(folderOf(app)), ...files.filter((file) => file.isFile())].map(({ mode }) => mode & 0o77);
    expect(new Set(modes)).toEqual(new Set([0]));

    const file = fileOf(app);
    /** As after a crash, nothing says what the file should be like. */
    const unstamped = (damage) => () => (damage(), rmSync(`${file}.stamp`));
    for (const damage of [
      () => edit(file, (bytes) => bytes.replaceAll('ulip', 'ulix')),
      unstamped(() => truncateSync(file, statSync(file).size / 2)),
      unstamped(() => edit(file, (bytes) => bytes.slice(0, 8192).padEnd(bytes.length, 'x'))),
      unstamped(() => edit(file, (bytes) => `${bytes.slice(0, 63)}\x63${bytes.slice(64)}`)),
      () => rmSync(folderOf(app), { recursive: true }),
    ]) {
      await app.kernel.close();
      damage();
      app = await openRecall({ stateDir: app.stateDir });
      expect(await app.texts('tulip')).toEqual(['the tulip']);
      expect(app.logs.join()).not.toContain('without the stored index');
    }
  });

  test('it follows edits and deletions behind its back, in short transcripts and in long', async () => {
    const app = await openRecall();
    await app.store([...filler(1100), 'code 4471', 'end'], 'agent:main:long');
    await app.store(['code 5582', 'end']);
    expect(await app.texts('code')).toHaveLength(2);
    const [long, short] = [(await app.row('agent:main:long')).sessionFile, (await app.row()).sessionFile];
    edit(long, (text) => text.replace('code 4471', 'code 9990'));
    edit(short, (text) => text.replace('code 5582', 'code 9991'));
    await app.store(['later']);
    expect([await app.texts('9990'), await app.texts('9991')]).toEqual([['code 9990'], ['code 9991']]);

    await app.say('/new');
    expect(await app.texts('9991')).toEqual(['code 9991']);
    const archive = readdirSync(join(short, '..')).find((name) => name.includes('.reset.'));
    edit(join(short, '..', archive), (text) => text.replace('code 9991', 'the orchid'));
    rmSync(long);
    expect([await app.texts('orchid'), await app.texts('code')]).toEqual([['the orchid'], []]);
    await app.kernel.close();
    expect(placesOf('w1099x', [folderOf(app)])).toEqual([]);
  });

  test.each([
    ['while it runs', false],
    ['between two runs', true],
  ])('it follows an edit of the same length in a long transcript that then grows, %s', async (_, restarts) => {
    let app = await openRecall();
    await app.store(['code 4471', ...filler(1100)]);
    expect(await app.texts('4471')).toEqual(['code 4471']);
    await app.store(['sooner']);
    const { sessionFile } = await app.row();
    if (restarts) await app.kernel.close();
    edit(sessionFile, (text) => text.replace('code 4471', 'code 9990'));
    if (restarts) app = await openRecall({ stateDir: app.stateDir });
    await app.store(['later']);
    expect(await app.texts('9990')).toEqual(['code 9990']);
  });

  test('retention and erasure leave no word or vector in its bytes, also while recall is off', async () => {
    // Quantised, these numbers are the letters "vectormarkvectormark".
    const marked = [127, ...Buffer.from('vectormark'.repeat(2))];
    const embed = (texts) => texts.map((text) => (text.includes('0ada') ? marked : marked.map(() => 1)));
    const config = { session: { maintenance: { resetArchiveRetention: '1ms' } } };
    const app = await openWithEmbedder({ server: await modelServer({ embed }), config });
    await app.store(['00old7']);
    await app.say('/new');
    await app.store(['0ada7', ...filler(40)], 'agent:main:ada');
    await app.store(['kept']);
    await app.call('sessions.index', {});
    const traces = () =>
      ['old7', 'ada7', 'vectormark', 'main:ada'].filter((text) => placesOf(text, [folderOf(app)]).length);
    expect(traces()).toHaveLength(4);

    app.clock.advance(10);
    await app.call('sessions.cleanup', { enforce: true });
    expect(traces()).toEqual(['ada7', 'vectormark', 'main:ada']);
    expect(await app.texts('kept')).toContain('kept');
    await app.kernel.close();
    const without = await boot({ storage: null, stateDir: app.stateDir });
    await without.call('sessions.erase', { key: 'ada' });
    expect(traces()).toEqual([]);
  });

  test('a gateway indexes a large history unasked, and loads nothing for a small one', async () => {
    const recall = { indexDelayMs: 0 };
    const small = await openRecall({ recall, without: ['memory-flush', 'gateway'] });
    await small.say('hello');
    await small.kernel.serve();
    const large = await openRecall();
    await large.store([' '.repeat(2 ** 20) + 'end']);
    await large.kernel.close();
    const next = await openRecall({ recall, without: ['memory-flush', 'gateway'], stateDir: large.stateDir });
    await next.kernel.serve();
    await until(async () => expect(await next.kernel.use('storage').searchIndex.transcripts()).toHaveLength(1));
    expect(existsSync(folderOf(small))).toBe(false);
  });

  test('while another process has it a search goes on in memory, and after kill -9 it is whole', async () => {
    const config = { session: { writeLock: { acquireTimeoutMs: 100 } } };
    const app = await openRecall({ config });
    await app.store(['the tulip']);
    await app.kernel.close();
    const program = `
      import { createKernel, storageJsonl } from '@threadkeep/library';
      const { searchIndex } = (await createKernel({ plugins: [storageJsonl], stateDir: process.argv[1] })).use('storage');
      const passages = Array.from({ length: 2000 }, (_, index) => ({ terms: 't' + index, source: '' }));
      const batch = { key: '${MAIN}', transcriptId: process.argv[2] + ':', sessionId: '', revision: '', passages };
      for (let step = 0; ; step++) {
        await searchIndex.addPassages({ ...batch, cursor: 'at' + step, after: step ? 'at' + (step - 1) : undefined });
        if (step === 2) console.log('writing');
      }`;
    const next = await openRecall({ config, stateDir: app.stateDir });
    const args = ['--input-type=module', '-e', program, app.stateDir, (await next.row()).sessionId];
    const child = spawn(process.execPath, args, { cwd: import.meta.dirname, stdio: ['ignore', 'pipe', 'inherit'] });
    onTestFinished(() => void child.kill('SIGKILL'));
    await once(child.stdout, 'data');
    expect(await next.texts('tulip')).toEqual(['the tulip']);
    expect(next.logs).toEqual([expect.stringContaining('without the stored index')]);

    child.kill('SIGKILL');
    await once(child, 'exit');
    const [written] = await next.kernel.use('storage').searchIndex.transcripts();
    expect(written.passages).toBe(2000 * (Number(written.cursor.slice(2)) + 1));
    expect([await next.texts('tulip'), next.logs.length]).toEqual([['the tulip'], 1]);
  });
});

describe('search by meaning', () => {
  test('history is embedded only by the model and for the agents that recall’s own settings name', async () => {
    const server = await modelServer({ embed: byTopic });
    const memorySearch = { enabled: true, provider: 'double', model: 'embedder' };
    const config = { agents: { defaults: { memorySearch }, list: [{ id: 'main' }, { id: 'work' }] } };
    for (const recall of [{ embedding: undefined }, { embedding: { model: 'double/embedder', agents: ['work'] } }]) {
      const app = await openWithEmbedder({ server, config, recall });
      await app.store(THINGS);
      await app.call('sessions.index', { allAgents: true });
      expect([await app.texts('pet'), server.embedded]).toEqual([[], []]);
    }
  });

  test('an outage or a slow model leaves words, holds up no turn, and is caught up with unasked', async () => {
    let answer = () => ({ status: 503 });
    const server = await modelServer({ embed: (texts) => answer(texts) });
    const app = await openWithEmbedder({ server, embedding: { timeoutMs: 200 }, recall: { indexDelayMs: 0 } });
    await app.store(THINGS);
    expect(await app.search('beagle')).toMatchObject({ hits: [{ text: THINGS[0] }], shortfall: expect.any(String) });

    const slow = gate();
    answer = (texts) => slow.opened.then(() => byTopic(texts));
    expect((await app.say('hello')).replies).toEqual(['ok']);
    expect(await app.search('soup')).toMatchObject({ hits: [{ text: THINGS[2] }], shortfall: expect.any(String) });
    slow.open();
    const { searchIndex } = app.kernel.use('storage');
    await until(async () => expect(await searchIndex.transcripts()).toMatchObject([{ embedded: 5 }]));
    app.clock.advance(30_000);
    await until(async () => expect((await app.texts('vehicle'))[0]).toBe(THINGS[1]));
  });

  test('Gemini embeds too, and a text that is too long or is refused holds up no other', async () => {
    const embed = (texts) => (texts.includes('poison') ? { status: 400 } : byTopic(texts));
    const server = await modelServer({ api: 'google-generative-ai', apiKey: 'key', contextWindow: 50, embed });
    const app = await openWithEmbedder({ server });
    await app.store(['poison', `beagle${' word'.repeat(100)}`, ...THINGS.slice(1)]);
    const { hits, shortfall } = await app.search('pet');
    expect([hits[0].text, shortfall]).toEqual([expect.stringContaining('beagle'), undefined]);
  });
});

test('recall_read opens any message whole, and makes no index', async () => {
  const app = await openRecall();
  const call = { type: 'toolCall', id: 'c', name: 'edit', arguments: { to: [{ text: 'a\nb' }], dry: false, at: null } };
  const append = [
    { type: 'message', id: 'asks', message: { role: 'assistant', content: [call], timestamp: 0 } },
    { type: 'message', id: 'own', message: { role: 'toolResult', toolName: 'recall_search', content: 'found' } },
  ];
  await app.kernel.hold(MAIN, (session) => session.commit({ rotate: { previous: 'archive' }, append }));
  const route = await app.kernel.resolve();
  const read = (id) => app.kernel.registered('tools').get('recall_read').run({ id, offset: 0, around: 0 }, { route });
  for (const then of ['hello', '/new']) {
    await app.say(then);
    expect(await read('asks')).toContain('[edit]\nto.0.text= a\nb\ndry= false\nat= null\n');
    expect(await read('own')).toContain('\nfound\n');
  }
  expect(existsSync(folderOf(app))).toBe(false);
});
