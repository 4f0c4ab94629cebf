import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  statSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { openThreadkeep, storagePostgres } from '@threadkeep/library';
import { memoryStorage } from '@threadkeep/testkit';
import { textOf } from '@threadkeep/transcript';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { configFor, json, modelServer, run, stateWith } from '../support/cli.js';
import { copyOpenClawState, corpus, tempDir } from '../support/files.js';
import { boot, compactionConfig, gate, isSummaryRequest, plugin, promptText, until, words } from '../support/kernel.js';
import { postgresBin, startPostgres } from '../support/postgres.js';
import { isFlushRequest, structured } from '../support/summaries.js';
import { placesOf } from '../support/traces.js';
import { obey, person, plant, PLANTERS, serveAll } from './markers.js';

let server;
beforeAll(async () => void (server = postgresBin && (await startPostgres())), 60_000);
afterAll(() => server?.stop());

const STORAGES = {
  files: () => ({ storage: null }),
  memory: () => ({ storage: memoryStorage() }),
  ...(postgresBin && { PostgreSQL: () => ({ storage: storagePostgres, config: server.config() }) }),
};
const traces = (app, text) => placesOf(text, [app.stateDir], app.composition.config);
const exported = async (app, key) => JSON.stringify(await app.call('sessions.export', { key }));

describe.each(Object.keys(STORAGES))('on %s', { timeout: 60_000 }, (storage) => {
  const serve = (options = {}) => {
    const chosen = STORAGES[storage]();
    return serveAll({ ...chosen, ...options, config: { ...chosen.config, ...options.config } });
  };

  test.each(['ada4471', 'owner'])('the export of %s has every marker, and erasing leaves none', async (senderId) => {
    const app = await serve();
    const [who, other] = [await person(app, senderId), await person(app, 'bob')];
    const [markers, othersMarkers] = await Promise.all([plant(who), plant(other)]);

    const before = JSON.stringify(await json(app.stateDir, ['sessions', 'export', who.key]));
    expect(markers.filter((marker) => !before.includes(marker))).toEqual([]);
    expect(before).not.toContain(other.tag);
    const { erased } = await json(app.stateDir, ['sessions', 'erase', who.key, '--yes']);
    expect(erased).toEqual([who.key, `${who.key}:thread:7`]);
    expect(traces(app, who.tag)).toEqual([]);
    expect(traces(app, senderId === 'owner' ? who.key : senderId)).toEqual([]);
    expect(await exported(app, who.key)).not.toContain(who.tag);
    expect((await app.call('sessions.search', { query: `${who.tag}index` })).hits).toEqual([]);

    const others = await exported(app, other.key);
    expect(othersMarkers.filter((marker) => !others.includes(marker))).toEqual([]);
    app.line.received.length = 0;
    app.down.clear();
    await other.say('/stop');
    await other.say('say again');
    await who.say('say hello');
    expect(promptText(app.requests.at(-1))).not.toContain(who.tag);
    await app.drained();
    expect(app.line.texts('bob')).toEqual([`${other.tag}unsent`, 'Stopped.', 'again']);
    expect(app.line.texts(senderId)).toEqual(['hello']);
    await app.kernel.close();
    expect(traces(app, who.tag)).toEqual([]);
  });

  test('a deleted thread that was never a fork goes with its chat', async () => {
    const app = await serve();
    const from = { channel: 'web', senderId: 'ada' };
    const thread = await app.say('THREADMARK', { from: { ...from, threadId: '7' } });
    const chat = await app.say('hello', { from });
    await app.call('sessions.delete', { key: thread.sessionKey });
    expect(await exported(app, chat.sessionKey)).toContain('THREADMARK');
    await app.call('sessions.erase', { key: chat.sessionKey });
    expect(await traces(app, 'THREADMARK')).toEqual([]);
  });

  test('the notes of a workspace that agents share outlast one agent’s main session', async () => {
    const workspace = tempDir();
    writeFileSync(join(workspace, 'MEMORY.md'), 'ours');
    const app = await serve({ config: { agents: { list: ['main', 'work'].map((id) => ({ id, workspace })) } } });
    await app.call('sessions.erase', { key: 'agent:work:main' });
    expect(readFileSync(join(workspace, 'MEMORY.md'), 'utf8')).toBe('ours');
  });

  const writing = (request) => {
    const last = request.messages.at(-1);
    if (last.role === 'toolResult') return 'done';
    const [, path, content] = /append (\S+) (\S+)$/.exec(promptText(request)) ?? [];
    return path ? { toolCalls: [{ name: 'write', arguments: { path, content: `${content}\n`, append: true } }] } : 'ok';
  };

  test('a workspace that agents share loses the lines of the erased session, and the rest is named', async () => {
    const workspace = tempDir();
    const list = ['main', 'work'].map((id) => ({ id, workspace }));
    const app = await serve({ script: writing, config: { agents: { list } } });
    await app.say('append MEMORY.md zqwork', { agentId: 'work' });
    await app.say('append MEMORY.md zqmain');
    await app.say('append memory/2027-01-05.md zqworknote', { agentId: 'work' });
    const [{ data }] = (await app.call('sessions.export', { key: 'agent:work:main' })).sessions;
    expect(data.workspace.map(({ text }) => text).join('')).toBe('zqwork\nzqworknote\n');
    const { kept } = await app.call('sessions.erase', { key: 'agent:work:main' });
    expect([placesOf('zqwork', [workspace]), readFileSync(join(workspace, 'MEMORY.md'), 'utf8')]).toEqual([
      [],
      'zqmain\n',
    ]);
    expect(kept).toEqual([{ what: expect.stringContaining(workspace), why: expect.stringContaining('share') }]);
  });

  test('a file outside memory/ goes if only the session wrote it, and is named otherwise', async () => {
    const workspace = tempDir();
    writeFileSync(join(workspace, 'before.txt'), 'mine\n');
    const app = await serve({ script: writing, config: { agents: { defaults: { workspace } } } });
    for (const path of ['trips/own.txt', 'trips/own.txt', 'before.txt', 'edited.txt'])
      await app.say(`append ${path} zqfile`, { sessionKey: 'desk', owner: true });
    writeFileSync(join(workspace, 'edited.txt'), 'zqfile, and more');
    const [{ data }] = (await app.call('sessions.export', { key: 'desk' })).sessions;
    expect(data.workspace).toEqual([{ path: 'trips/own.txt', text: 'zqfile\nzqfile\n' }]);
    const { kept } = await app.call('sessions.erase', { key: 'desk' });
    const shared = ['before.txt', 'edited.txt'].map((name) => join(workspace, name));
    expect([kept.map(({ what }) => what), [...shared, join(workspace, 'trips/own.txt')].map(existsSync)]).toEqual([
      shared,
      [true, true, false],
    ]);
  });

  /** The owner's direct chat, which shares MEMORY.md with the main session. */
  async function ownersChat(workspace) {
    const script = ({ messages }) =>
      messages.at(-1).role === 'user'
        ? { toolCalls: [{ name: 'write', arguments: JSON.parse(/\{.*\}/.exec(textOf(messages.at(-1)))[0]) }] }
        : 'done';
    const config = { session: { dmScope: 'per-channel-peer' }, agents: { defaults: { workspace } } };
    const app = await serve({ script, config });
    const { key, say } = await person(app, 'owner');
    return {
      app,
      write: (path, content) => say(JSON.stringify({ path, content })),
      erase: async () => (await app.call('sessions.erase', { key })).kept.map(({ what }) => what),
    };
  }

  test.each([
    ['rewords', ['- Ada\n- Nuts\n'], '- Ada\n- Nuts\n', true],
    ['extends', ['Ada\nNuts, eggs\n', 'Ada\nNuts, eggs\nTea\n'], 'Ada\nNuts, eggs\n', true],
    ['only adds to', ['Ada\nTea\nNuts\n', 'Ada\nGreen tea\nNuts\n'], 'Ada\nNuts\n', false],
  ])('hand-written lines outlast a session that %s them', async (_, writes, left, isNamed) => {
    const workspace = tempDir();
    const file = join(workspace, 'MEMORY.md');
    writeFileSync(file, 'Ada\nNuts\n');
    const { write, erase } = await ownersChat(workspace);
    for (const content of writes) await write('MEMORY.md', content);
    const kept = isNamed ? [file] : [];
    expect([await erase(), await erase(), readFileSync(file, 'utf8')]).toEqual([kept, kept, left]);
  });

  test('a note is named if someone has edited a line of the session’s', async () => {
    const workspace = tempDir();
    const file = join(workspace, 'MEMORY.md');
    const { write, erase } = await ownersChat(workspace);
    await write('MEMORY.md', '- Flu\n- Tea\n');
    writeFileSync(file, '- Flu.\n- Tea\n');
    expect([await erase(), readFileSync(file, 'utf8')]).toEqual([[file], '- Flu.\n']);
  });

  test('files are found in a workspace that has been moved', async () => {
    const [former, workspace] = [tempDir(), join(tempDir(), 'moved')];
    const { app, write, erase } = await ownersChat(former);
    await write('plans.md', 'zqmoved');
    await app.drained();
    renameSync(former, workspace);
    const { plugins, config } = app.composition;
    await app.kernel.reload({ plugins, config: { ...config, agents: { defaults: { workspace } } } });
    expect([await erase(), placesOf('zqmoved', [workspace])]).toEqual([[], []]);
  });

  test('the workspace of a deleted agent is named if it is on no record', async () => {
    const app = await serve({ config: { agents: { list: [{ id: 'main' }] } } });
    const { kept } = await app.call('sessions.erase', { key: 'agent:gone:main' });
    expect(kept).toMatchObject([{ what: expect.stringContaining('workspace of agent "gone"') }]);
  });

  test.each([
    ['sessions.erase', {}],
    ['sessions.delete', { deleteTranscript: true }],
  ])('%s of the former main key leaves the present main session alone, also when repeated', async (method, rest) => {
    const app = await serve();
    const key = 'agent:main:main';
    await app.say('write zqnote');
    await app.say('zqformer');
    const { plugins, config } = app.composition;
    await app.kernel.reload({ plugins, config: { ...config, session: { mainKey: 'home' } } });
    await app.say('zqpresent');
    expect((await exported(app, key)).match(/zqformer|zqpresent/g)).toEqual(['zqformer']);
    const kept = [{ why: expect.stringContaining('mainKey') }];
    for (const _ of [1, 2]) expect(await app.call(method, { key, ...rest })).toMatchObject({ erased: [key], kept });
    expect(traces(app, 'zqformer')).toEqual([]);
    expect(await exported(app, 'main')).toMatch(/zqpresent.*zqnote/);
  });

  test.each(['ada', 'owner'])('the files of %s go from a workspace that the config no longer names', async (name) => {
    const [former, next] = [tempDir(), tempDir()];
    const app = await serve({ config: { agents: { defaults: { workspace: former } } } });
    const who = await person(app, name);
    await PLANTERS.file(who, 'zqformer');
    const { plugins, config } = app.composition;
    await app.kernel.reload({ plugins, config: { ...config, agents: { defaults: { workspace: next } } } });
    const [{ data }] = (await app.call('sessions.export', { key: who.key })).sessions;
    expect(data.workspace).toEqual([{ path: expect.stringContaining(former), text: 'zqformer' }]);
    expect(await app.call('sessions.erase', { key: who.key })).toMatchObject({ kept: [] });
    expect(placesOf('zqformer', [former])).toEqual([]);
  });

  test('notes that someone wrote in a workspace after the agent left it stay, and are named', async () => {
    const [former, next] = [tempDir(), tempDir()];
    const app = await serve({ config: { agents: { defaults: { workspace: former } } } });
    const owner = await person(app, 'owner');
    await PLANTERS.note(owner, 'zqformer');
    const { plugins, config } = app.composition;
    await app.kernel.reload({ plugins, config: { ...config, agents: { defaults: { workspace: next } } } });
    const later = new Date(Date.now() + 60_000);
    writeFileSync(join(former, 'MEMORY.md'), 'zqothers');
    utimesSync(join(former, 'MEMORY.md'), later, later);
    const { kept } = await app.call('sessions.erase', { key: owner.key });
    expect(kept).toMatchObject([{ what: expect.stringContaining(former) }]);
    expect([placesOf('zqformer', [former]).length, placesOf('zqothers', [former]).length]).toEqual([0, 1]);
  });

  test('what a bundled plugin stored is exported and erased after it is turned off', async () => {
    const chosen = STORAGES[storage]();
    const app = await serveAll(chosen);
    const ada = await person(app, 'ada4471');
    const markers = await plant(ada);
    await app.kernel.close({ cancel: true });
    const deny =
      'workspace memory-flush recall usage background-turns cron heartbeat inbox gateway telegram slack discord';
    const config = { ...chosen.config, plugins: { ...chosen.config?.plugins, deny: deny.split(' ') } };
    const bare = await boot({ ...chosen, config, stateDir: app.stateDir });
    const before = await exported(bare, ada.key);
    expect(markers.filter((marker) => !before.includes(marker))).toEqual([]);
    await bare.call('sessions.erase', { key: ada.key });
    expect([traces(app, ada.tag), traces(app, 'ada4471')]).toEqual([[], []]);
    expect(await exported(bare, ada.key)).not.toContain(ada.tag);
  });

  test('deleteTranscript leaves the secret in no file or table, and the next conversation is not shown it', async () => {
    const app = await serve();
    const ada = await person(app, 'ada');
    await PLANTERS.note(ada, 'zqsecret');
    expect(await app.call('sessions.delete', { key: ada.key, deleteTranscript: true })).toMatchObject({
      deleted: true,
    });
    expect(traces(app, 'zqsecret')).toEqual([]);
    await ada.say('What do you know?');
    expect(promptText(app.requests.at(-1))).not.toContain('zqsecret');
  });

  test('a key whose row is gone, and a deleted fork of it, are still exported and erased', async () => {
    const app = await serve();
    const ada = await person(app, 'ada');
    await PLANTERS.note(ada, 'zqold');
    await ada.say('zqnew');
    await app.call('sessions.create', { key: 'helper', parentSessionKey: ada.key });
    for (const key of [ada.key, 'helper']) await app.call('sessions.delete', { key });
    expect(await exported(app, ada.key)).toMatch(/zqold.*zqnew.*agent:main:helper.*zqnew/);
    expect(await app.call('sessions.erase', { key: ada.key })).toMatchObject({ hadSession: false });
    expect([traces(app, 'zqold'), traces(app, 'zqnew')]).toEqual([[], []]);
    expect(await exported(app, 'helper')).not.toContain('zq');
  });

  test('forks can be kept, and erasing a fork leaves its parent', async () => {
    const app = await serve();
    const ada = await person(app, 'ada');
    await ada.say('zqfirst');
    for (const key of ['one', 'two']) await app.call('sessions.create', { key, parentSessionKey: ada.key });
    expect((await app.call('sessions.erase', { key: 'one' })).erased).toEqual(['agent:main:one']);
    expect(await exported(app, ada.key)).toContain('zqfirst');
    expect((await app.call('sessions.erase', { key: ada.key, forks: false })).erased).toEqual([ada.key]);
    expect(await exported(app, 'two')).toContain('zqfirst');
  });

  test('a thread that another account has under the key stays', async () => {
    const app = await serve();
    const { key, say } = await person(app, 'ada');
    await say('hello');
    const change = { rotate: { previous: 'archive' }, patch: { lastAccountId: 'shop' } };
    await app.kernel.hold(`${key}:thread:7`, (session) => session.commit(change));
    expect((await app.call('sessions.erase', { key })).erased).toEqual([key]);
  });

  test('a flush and a compaction under way write nothing afterwards', async () => {
    const { open, opened } = gate();
    const script = async (request) => {
      if (isFlushRequest(request) || isSummaryRequest(request)) await opened;
      return isSummaryRequest(request) ? `${structured()} zqlate` : obey(request);
    };
    const app = await serve({ script, config: compactionConfig({ keepRecentTokens: 50 }) });
    const ada = await person(app, 'ada');
    for (const text of [words(200, 'remember zqlate'), words(200, 'more')]) await ada.say(text);
    await app.drained();
    await ada.accept('/compact');
    await until(() => expect(app.requests.some(isFlushRequest)).toBe(true));
    await app.call('sessions.erase', { key: ada.key });
    open();
    await app.kernel.idle();
    expect([traces(app, 'zqlate'), traces(app, ada.key)]).toEqual([[], []]);
    expect(await exported(app, ada.key)).not.toContain('zqlate');
    expect(app.line.texts()).toEqual(['ok', 'ok']);
  });

  test('a send that fails after the erasure is not quoted to the next conversation, and a repeat is refused', async () => {
    const app = await serve();
    const ada = await person(app, 'ada');
    const [sending, failing] = [gate(), gate()];
    app.line.before = async ({ text }) => {
      if (text !== 'zqreply') return;
      sending.open();
      await failing.opened;
      throw Object.assign(new Error('Blocked.'), { name: 'ThreadkeepError', code: 'BLOCKED', retryable: false });
    };
    await ada.say('say zqreply', { id: 'first' });
    await sending.opened;
    await app.call('sessions.erase', { key: ada.key });
    await ada.say('say hello');
    failing.open();
    await app.line.hears(['hello']);
    await expect(ada.accept('say zqreply', { id: 'first' })).rejects.toMatchObject({ code: 'ID_REUSED' });
    await app.kernel.idle();
    expect(await exported(app, ada.key)).not.toContain('zqreply');
  });

  test('another plugin takes part, and its failure fails an erasure that can be run again', async () => {
    const kept = new Map();
    let isAway = true;
    const crm = plugin('crm', (api) => {
      api.on('beforeTurn', ({ route, text }) => void kept.set(route.key, text));
      api.on('exportSession', ({ route, add }) => add('crm', kept.get(route.key)));
      api.on('eraseSession', ({ route }) => {
        if (isAway) throw new Error('the CRM is away');
        kept.delete(route.key);
      });
    });
    const app = await serve({ extra: [crm] });
    const { key, say } = await person(app, 'ada');
    await say('zqcrm');
    expect((await app.call('sessions.export', { key })).sessions[0].data.crm).toBe('zqcrm');
    await expect(app.call('sessions.erase', { key })).rejects.toThrow(/not complete.*"crm".*away/);
    isAway = false;
    expect(await app.call('sessions.erase', { key })).toMatchObject({ hadSession: true });
    expect([kept.size, traces(app, 'zqcrm')]).toEqual([0, []]);
  });
});

describe('with no gateway', { timeout: 60_000 }, () => {
  test('erase needs --yes, and reaches damaged stores, backups, temporary files and the old inbox', async () => {
    const dir = stateWith(configFor(await modelServer()));
    const from = (senderId) => ['--channel', 'sms', '--from', senderId];
    const { sessionKey: key, sessionId } = await json(dir, ['send', 'zqada', ...from('ada4471')]);
    await json(dir, ['send', 'zqbob', ...from('bob')]);
    const store = join(dir, 'agents/main/sessions/sessions.json');
    const rows = readFileSync(store, 'utf8');
    writeFileSync(`${store}.bak.1`, rows);
    writeFileSync(`${store}.recovered-1`, Buffer.from(`\uFEFF${rows}`, 'utf16le'));
    writeFileSync(join(store, '../.threadkeep/sessions.json.next'), rows);
    writeFileSync(join(store, `../${sessionId}.jsonl.tmp`), 'zqada');
    writeFileSync(store, rows.slice(0, -10));
    const put = (id, senderId) => ({ put: { id, text: `zq${senderId}`, from: { channel: 'sms', senderId } } });
    mkdirSync(join(dir, '.threadkeep'), { recursive: true });
    const lines = [put('1', 'ada4471'), { finish: '1' }, put('2', 'ada4471'), put('3', 'bob')];
    writeFileSync(join(dir, '.threadkeep/inbox.jsonl'), `${JSON.stringify(lines)}\n`);

    const file = join(tempDir(), 'export.json');
    await json(dir, ['sessions', 'export', key, '--out', file]);
    expect([readFileSync(file, 'utf8').includes('zqada4471'), statSync(file).mode & 0o777]).toEqual([true, 0o600]);
    expect(await run(dir, ['sessions', 'erase', key])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('--yes'),
    });
    await json(dir, ['sessions', 'erase', key, '--yes']);
    const utf16 = Buffer.from('ada4471', 'utf16le').toString('latin1');
    for (const text of ['zqada', 'ada4471', utf16, sessionId]) expect(placesOf(text, [dir])).toEqual([]);
    expect(Object.keys(JSON.parse(readFileSync(`${store}.bak.1`)))).toEqual(['agent:main:sms:direct:bob']);
    expect((await json(dir, ['inbox'])).items).toMatchObject([{ text: 'zqbob' }]);
    await run(dir, ['doctor', '--fix']);
    expect((await json(dir, ['sessions'])).sessions).toMatchObject([{ key: 'agent:main:sms:direct:bob' }]);
  });

  test.each([[[]], [['--force']]])(
    'a deleted agent’s notes are still erased, after a deletion with %j',
    async (flags) => {
      const workspace = tempDir();
      const dir = stateWith(
        configFor(await modelServer(), { agents: { list: [{ id: 'main' }, { id: 'work', workspace }] } }),
      );
      await json(dir, ['send', 'hi', '--agent', 'work']);
      writeFileSync(join(workspace, 'MEMORY.md'), 'zqnote');
      await json(dir, ['agents', 'delete', 'work', ...flags]);
      await json(dir, ['sessions', 'erase', 'agent:work:main', '--yes']);
      expect(placesOf('zqnote', [workspace])).toEqual([]);
    },
  );

  test('the command names a plugin of the user’s that is turned off, and claims no more than it did', async () => {
    const dir = stateWith({ plugins: { load: { paths: ['./crm.mjs'] }, deny: ['crm'] } });
    writeFileSync(join(dir, 'crm.mjs'), "export default { name: 'crm', setup() {} };");
    const { stdout } = await run(dir, ['sessions', 'erase', 'sms:direct:ada', '--yes']);
    expect(stdout).toMatch(/Not erased: .*"crm".*turned off/);
    expect(stdout).not.toContain('Anything else');
  });

  test('the library erases what a gateway’s plugins stored for its session', async () => {
    const stateDir = tempDir();
    const first = await openThreadkeep({ stateDir });
    const { key } = first.session('ada');
    await first.close();
    const app = await serveAll({ storage: null, stateDir });
    await app.say('write zqlibrary', { sessionKey: key });
    await app.kernel.close();
    const keep = await openThreadkeep({ stateDir });
    expect(await keep.session('ada').erase()).toEqual({ kept: [] });
    await keep.close();
    expect(placesOf('zqlibrary', [stateDir])).toEqual([]);
  });

  test.skipIf(!corpus)('OpenClaw’s transcripts, which name no key, go too, also after a deletion', async () => {
    const app = await serveAll({ storage: null, stateDir: copyOpenClawState(), without: ['cron', 'heartbeat'] });
    const folder = join(app.stateDir, 'agents/main/sessions');
    const { rows } = await app.kernel.use('storage').list('main');
    const erased = new Set();
    for (const [index, { key }] of rows.entries()) {
      if (erased.has(key)) continue;
      const ids = (await app.kernel.use('storage').transcripts(key)).map(({ sessionId }) => sessionId);
      if (index % 2) await app.kernel.hold(key, (session) => session.remove());
      for (const each of (await app.call('sessions.erase', { key })).erased) erased.add(each);
      expect(readdirSync(folder).filter((name) => ids.some((id) => name.includes(id)))).toEqual([]);
      const left = (await app.kernel.use('storage').list('main')).rows.map((each) => each.key);
      expect(left).toEqual(rows.map((each) => each.key).filter((each) => !erased.has(each)));
    }
    expect(existsSync(join(app.stateDir, 'agents/work/sessions/sessions.json'))).toBe(true);
  });
});

describe.skipIf(!postgresBin)('across gateways', { timeout: 60_000 }, () => {
  test('an erasure on files reaches the others’ notes with the next move, and spares what came after it', async () => {
    const options = STORAGES.PostgreSQL();
    const other = await serveAll(options);
    const ada = await person(other, 'ada');
    await PLANTERS.file(ada, 'zqmoved');
    await other.drained();
    await other.kernel.close();
    const stateDir = stateWith(options.config);
    await json(stateDir, ['storage', 'migrate', '--to', 'files']);
    const onFiles = await serveAll({ storage: null, stateDir });
    await onFiles.call('sessions.erase', { key: ada.key });
    await (await onFiles.accept('write zqafter')).result;
    await onFiles.drained();
    await onFiles.kernel.close();
    await json(stateDir, ['storage', 'migrate', '--to', 'postgres']);
    const back = await serveAll({ ...options, stateDir: other.stateDir });
    await until(() => expect(traces(back, 'zqmoved')).toEqual([]));
    expect(placesOf('zqafter', [join(stateDir, 'workspace')])).not.toEqual([]);
  });

  test('a turn on another is cancelled, and local files go there and on one that was away', async () => {
    const options = STORAGES.PostgreSQL();
    const [one, two, away] = [await serveAll(options), await serveAll(options), await serveAll(options)];
    await PLANTERS.file(await person(away, 'ada'), 'zqadaaway');
    await away.drained();
    await away.kernel.close();
    const ada = await person(two, 'ada');
    const say = (text) => two.accept(text).then(({ result }) => result);
    for (const name of ['note', 'file', 'running'])
      await PLANTERS[name]({ ...ada, say, accept: two.accept }, `zqada${name}`);

    await one.call('sessions.erase', { key: ada.key });
    await until(() => expect(traces(two, 'zqada')).toEqual([]));
    expect(traces(away, 'zqada')).not.toEqual([]);
    const back = await serveAll({ ...options, stateDir: away.stateDir });
    await until(() => expect(traces(back, 'zqada')).toEqual([]));

    await PLANTERS.note({ ...ada, say: (text) => two.accept(text, { id: `${text}2` }).then((r) => r.result) }, 'fresh');
    expect(await one.kernel.use('workspace').readNote(await one.kernel.resolve(ada.key), '2027-01-05')).toBe(
      '- fresh\n',
    );
  });
});
