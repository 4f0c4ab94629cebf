import { cpSync, existsSync, readFileSync, rmSync, statSync, symlinkSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { tempDir } from '../support/files.js';
import {
  AGENT_DATABASE,
  AgentDatabase,
  linesOf,
  openDatabase,
  pack,
  packEvent,
  put,
  START,
  said,
} from '../support/openclaw.js';
import { importInto, openImported, snapshot } from './support.js';

const OLD = '/srv/claw';
const read = (...path) => readFileSync(join(...path), 'utf8');

function addJobs(dir) {
  const shared = openDatabase(dir, 'state/openclaw.sqlite', 18);
  shared.exec('CREATE TABLE cron_jobs (store_key, job_id, job_json, state_json)');
  const add = (id, schedule, state = {}) => {
    const job = {
      id,
      name: id,
      enabled: true,
      schedule,
      payload: { kind: 'agentTurn', message: 'Go.', toolsAllow: ['read'] },
    };
    shared.run('INSERT INTO cron_jobs VALUES (?, ?, ?, ?)', [
      `${OLD}/cron/jobs.json`,
      id,
      JSON.stringify(job),
      JSON.stringify(state),
    ]);
  };
  add('hourly', { kind: 'every', everyMs: 3_600_000 }, { nextRunAtMs: START, runningAtMs: START, lastStatus: 'ok' });
  add('once', { kind: 'at', at: new Date(START).toISOString() }, { runningAtMs: START + 5 });
  add('watcher', { kind: 'on-exit', command: 'make' });
  shared.exec(`ALTER TABLE cron_jobs ADD declaration_key;
    INSERT INTO cron_jobs VALUES ('', 'beat', '{}', '{}', 'heartbeat:main');
    CREATE TABLE cron_job_scratch AS SELECT '' AS store_key, 'beat' AS job_id, '- Water the pears' AS content`);
  shared.close();
}

/** What a kill leaves: the last turn is only in the write-ahead log. */
function killedState() {
  const [live, dir, outside] = [tempDir(), tempDir(), tempDir()];
  const agent = new AgentDatabase(live);
  const idle = (id, firstKeptEntryId) => ({ type: 'reset', id, reason: 'idle', firstKeptEntryId });
  agent.window('main', 'm', ['a', 'a-R', 'b', 'b-R', idle('r1', 'b'), 'c', idle('r2', 'b-R'), 'd']);
  agent.window('rewound', 'w1', ['e', 'e-R', 'f']);
  agent.window('rewound', 'w2', ['e', 'e-R', 'f', { type: 'leaf', id: 'l', targetId: 'e-R' }, 'g']);
  agent.window('rolled', '../../w3', ['h']);
  agent.window('rolled', 'w4', ['i']);
  agent.cold('cold', 'c1', ['j', 'j-R']);
  agent.cold('blob', 'c2', ['k', 'k-R'], { isBlob: true });
  const spoilt = agent.cold('spoilt', 'c3', ['early', { type: 'reset', id: 'r', reason: 'new' }, 'lost']);
  const intact = readFileSync(join(live, spoilt));
  put(live, spoilt, pack('other bytes'));
  agent.window('flipped', 'f1', ['l', 'm', 'n']);
  const frame = packEvent(JSON.stringify(said('m', { parentId: 'l' })));
  frame[frame.length - 1] ^= 1;
  agent.database.run(
    "UPDATE transcript_events SET event_json = NULL, event_zstd = ? WHERE session_id = 'f1' AND seq = 2",
    [frame],
  );
  agent.deleted('main', 'd1', pack([...linesOf('d1', ['gone'])].join('\n')), '../../../openclaw.json');
  // A frame that asks for a window of 1 GiB.
  agent.deleted('bomb', 'd2', Buffer.from('28b52ffd00a0' + '02001041'.repeat(50) + '03001041', 'hex'));
  agent.window('busy', 'b1', ['o']);
  agent.insert('session_pending_inputs', 1, 'agent:main:busy', JSON.stringify(said('waiting').message), 'queued', null);
  agent.database.exec('PRAGMA wal_checkpoint(TRUNCATE)');
  agent.window('busy', 'b1', ['o', 'o-R']);
  cpSync(live, dir, { recursive: true, filter: (path) => !path.endsWith('.lock') });
  agent.close();

  addJobs(dir);
  put(
    dir,
    'openclaw.json',
    `\ufeff{ $include: './more.json5', agents: { defaults: { workspace: '${OLD}/desk' } }, session: { store: '${OLD}/agents/{agentId}/sessions/sessions.json' } }`,
  );
  put(dir, 'more.json5', '{ tools: { byProvider: { x: { deny: ["read"] } } }, other: "${UNSET}" }');
  put(dir, 'desk/MEMORY.md', 'old');
  put(dir, 'desk/USER.md', 'old');
  put(outside, 'secret', 'zqoutside');
  symlinkSync(join(outside, 'secret'), join(dir, 'desk/SOUL.md'));
  symlinkSync('USER.md', join(dir, 'desk/alias.md'));
  return { dir, repair: () => put(dir, spoilt, intact) };
}

test('a killed gateway’s state arrives with its damage named, and a second run keeps what the user did since', async () => {
  const { dir, repair } = killedState();
  const stateDir = tempDir();
  const before = snapshot(dir);
  const first = await importInto(stateDir, dir);
  expect(snapshot(dir)).toEqual(before);
  expect(first).toMatchObject({ code: 1, sessions: 8, deletedSessions: 1, jobs: 3 });
  expect(first.problems).toEqual([
    expect.stringMatching(/bomb.*window of more than/),
    expect.stringMatching(/spoilt.*SHA-256/),
    expect.stringMatching(/flipped.*event 2 is damaged/),
  ]);
  expect(first.notes).toEqual([
    expect.stringContaining('tools.byProvider'),
    expect.stringMatching(/busy had 1 pending/),
  ]);
  expect(first.disabledJobs.map(({ id }) => id)).toEqual(['once', 'watcher']);
  expect(JSON.parse(read(stateDir, 'cron/jobs-state.json')).jobs.hourly.state).toEqual({ lastStatus: 'ok' });
  expect(JSON.parse(read(stateDir, 'threadkeep.json'))).toEqual({
    tools: { byProvider: { x: { deny: ['read'] } } },
    other: '${UNSET}',
    agents: { defaults: { workspace: join(stateDir, 'desk') } },
    session: { reset: { mode: 'none' } },
  });
  expect(read(stateDir, 'desk/HEARTBEAT.md')).toBe('- Water the pears');
  expect(statSync(join(stateDir, 'threadkeep.json')).mode & 0o777).toBe(0o600);
  expect([read(stateDir, 'desk/alias.md'), existsSync(join(stateDir, 'desk/SOUL.md'))]).toEqual(['old', false]);

  let app = await openImported(stateDir, { config: { session: { reset: { mode: 'none' } } } });
  expect(await app.conversations('main')).toEqual([
    ['a', 'a-R', 'b', 'b-R'],
    ['b', 'b-R', 'c'],
    ['b-R', 'c', 'd'],
  ]);
  expect(await app.conversations('rewound')).toEqual([['e', 'e-R', 'f', 'g']]);
  expect(await app.conversations('rolled')).toEqual([['h'], ['i']]);
  expect(await app.conversations('busy')).toEqual([['o', 'o-R', 'waiting']]);
  const contexts = await Promise.all(['main', 'rewound', 'cold', 'blob', 'spoilt', 'flipped', 'busy'].map(app.context));
  expect(contexts.map(String)).toEqual(['b-R,c,d', 'e,e-R,g', 'j,j-R', 'k,k-R', '', 'l,n', 'o,o-R']);
  expect(JSON.stringify(await app.call('sessions.export', { key: 'main' }))).toContain('gone');

  await app.kernel.handle({ text: 'new words', sessionKey: 'flipped' });
  for (const key of ['main', 'cold']) await app.call('sessions.erase', { key });
  await app.call('cron.remove', { id: 'hourly' });
  await app.kernel.close();
  put(stateDir, 'desk/MEMORY.md', 'new');
  put(stateDir, 'threadkeep.json', '{}');
  rmSync(join(stateDir, 'desk/USER.md'));
  repair();

  const second = await importInto(stateDir, dir);
  expect(second).toMatchObject({ sessions: 1, deletedSessions: 0, entries: 3, jobs: 0, files: 0 });
  expect([read(stateDir, 'desk/MEMORY.md'), read(stateDir, 'threadkeep.json')]).toEqual(['new', '{}']);
  app = await openImported(stateDir);
  expect(await app.conversations('spoilt')).toEqual([['early'], ['lost']]);
  expect(await app.conversations('flipped')).toEqual([['l', 'n', 'new words', 'ok']]);
  const files = snapshot(stateDir).flatMap(([name]) => (/\.json/.test(name) ? read(stateDir, name) : []));
  expect(files.join()).not.toMatch(/zqcredential|zqoutside|"gone"|j-R|"hourly"/);
});

test('a session that was cut short goes on, and one whose key is taken is kept beside it', async () => {
  const [dir, stateDir] = [tempDir(), tempDir()];
  // Until 2026.7.1 the database stood beside a live store.
  openDatabase(dir, AGENT_DATABASE, 1).close();
  const rows = {
    'agent:main:main': { sessionId: 'm', updatedAt: START },
    'agent:main:cut': { sessionId: 'c', updatedAt: START, label: 'Cut' },
  };
  put(dir, 'agents/main/sessions/sessions.json', JSON.stringify(rows));
  put(dir, 'agents/main/sessions/m.jsonl', [...linesOf('m', ['theirs'], 3)].join('\r\n'));
  const whole = [...linesOf('c', ['a', 'a-R', 'b', 'b-R'], 3)].join('\n');
  put(dir, 'agents/main/sessions/c.jsonl', whole);
  put(stateDir, 'agents/main/sessions/sessions.json', JSON.stringify({ 'agent:main:cut': rows['agent:main:cut'] }));
  put(stateDir, 'agents/main/sessions/c.jsonl', whole);
  truncateSync(join(stateDir, 'agents/main/sessions/c.jsonl'), whole.indexOf('"id":"b"'));
  let app = await openImported(stateDir);
  await app.kernel.handle({ text: 'ours' });
  await app.kernel.close();

  expect(await importInto(stateDir, dir)).toMatchObject({ code: 0, sessions: 2, entries: 3 });
  app = await openImported(stateDir);
  const contexts = await Promise.all(['cut', 'main', 'openclaw:main'].map(app.context));
  expect(contexts.map(String)).toEqual(['a,a-R,b,b-R', 'ours,ok', 'theirs']);
  expect((await app.call('sessions.erase', { key: 'main' })).erased).toContain('agent:main:openclaw:main');
});

test('an unknown schema and a running OpenClaw are refused before anything is written', async () => {
  const [newer, running, stateDir] = [tempDir(), tempDir(), tempDir()];
  put(newer, 'openclaw.json', '{ gateway: { port: 1 } }');
  openDatabase(newer, AGENT_DATABASE, 24).close();
  put(running, 'openclaw.json', '{ gateway: { port: 1 } }');
  put(running, 'tmp/openclaw-501/gateway.state.lock', JSON.stringify({ pid: process.pid, stateDir: running }));
  const before = snapshot(stateDir);
  expect(await Promise.all([newer, running].map((dir) => importInto(stateDir, dir)))).toEqual([
    { code: 1, stderr: expect.stringMatching(/schema 24.*Update Threadkeep/) },
    { code: 1, stderr: expect.stringContaining('openclaw gateway stop') },
  ]);
  expect(snapshot(stateDir)).toEqual(before);
});

test.each([
  [
    { telegram: { allowFrom: ['tg:7', 7] }, slack: { enabled: false, allowFrom: ['U1'] } },
    ['telegram:7'],
    'makes them the owner',
  ],
  [{ telegram: { allowFrom: [7], accounts: { b: { allowFrom: [8] } } } }, undefined, 'Add yourself'],
  [{ telegram: { allowFrom: [7], dmPolicy: 'open' } }, undefined, 'Add yourself'],
])(
  'with the channels %j, the owner is %j, and jobs that need what we lack are disabled',
  async (channels, owners, note) => {
    const [source, stateDir] = [tempDir(), tempDir()];
    const job = { schedule: { kind: 'every', everyMs: 60_000 }, payload: { kind: 'agentTurn', message: 'Hi' } };
    const jobs = ['telegram', 'whatsapp'].map((channel) => ({ ...job, id: channel, delivery: { channel, to: '7' } }));
    jobs.push({ ...jobs[0], id: 'shell', payload: { ...job.payload, toolsAllow: ['exec'] } });
    put(source, 'openclaw.json', JSON.stringify({ channels }));
    put(source, 'cron/jobs.json', JSON.stringify({ jobs }));
    const { notes, disabledJobs } = await importInto(stateDir, source);
    expect(JSON.parse(read(stateDir, 'threadkeep.json')).commands?.ownerAllowFrom).toEqual(owners);
    expect([notes[0], disabledJobs]).toMatchObject([
      expect.stringContaining(note),
      [{ id: 'whatsapp' }, { id: 'shell' }],
    ]);
  },
);

test('a database that has lost all its bytes is a problem, not a success', async () => {
  const source = tempDir();
  put(source, AGENT_DATABASE, '');
  expect(await importInto(tempDir(), source)).toMatchObject({ code: 1, problems: [expect.stringContaining('empty')] });
});
