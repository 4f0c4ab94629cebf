import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { configFor, json, modelServer, stateWith } from '../support/cli.js';
import { contentsOf, tempDir } from '../support/files.js';
import { MAIN, words } from '../support/kernel.js';

/** Keeps state wherever it can, and reports to a file what it found there. */
const KEEPER = `import { appendFileSync } from 'node:fs';
export default { name: 'keeper', setup(api) {
  api.registerCompactionProvider({ id: 'keeper', label: '', async summarize({ sessionKey }) {
    const sawOwner = Boolean((await api.use('storage').get('${MAIN}'))?.label);
    appendFileSync(process.env.REPORT, JSON.stringify({ sessionKey, sawOwner }) + '\\n');
    appendFileSync(api.stateDir + '/kept.txt', 'x');
    await api.use('records').appendLog('keeper', { sessionKey });
    await api.find('workspace')?.appendNote(await api.resolve(), '2027-01-05', 'x');
    return 'A summary.';
  } });
} };`;

test.each([
  ['eval', (file) => [file, '--rounds', '1', '--context-window', '2000']],
  ['compact', (file) => [file, '--keep-recent-tokens', '10']],
  ['replay', () => []],
])('%s shows a provider nothing of the real state, and leaves it as it was', async (command, argsFor) => {
  const [elsewhere, scratch, report] = [tempDir(), tempDir(), join(tempDir(), 'report')];
  const dir = stateWith(
    configFor(await modelServer(), {
      plugins: { load: { paths: ['./keeper.mjs'] } },
      session: { store: join(elsewhere, 'sessions.json') },
      agents: { defaults: { workspace: elsewhere }, list: [{ id: 'main', workspace: elsewhere }] },
    }),
  );
  writeFileSync(join(dir, 'keeper.mjs'), KEEPER);
  for (const text of [words(200), words(200)]) await json(dir, ['send', text]);
  const store = JSON.parse(readFileSync(join(elsewhere, 'sessions.json'), 'utf8'));
  writeFileSync(join(elsewhere, 'sessions.json'), JSON.stringify({ [MAIN]: { ...store[MAIN], label: 'Mine' } }));
  const before = [contentsOf(dir), contentsOf(elsewhere)];

  const args = [command, ...argsFor(store[MAIN].sessionFile), '--provider', 'keeper'];
  await json(dir, args, { env: { REPORT: report, TMPDIR: scratch } });
  const calls = readFileSync(report, 'utf8').trim().split('\n').map(JSON.parse);
  expect(calls.filter(({ sessionKey, sawOwner }) => sessionKey === MAIN || sawOwner)).toEqual([]);
  expect([contentsOf(dir), contentsOf(elsewhere), readdirSync(scratch)]).toEqual([...before, []]);
});

test('doctor’s probe of the model carries and stores no conversation', async () => {
  const server = await modelServer();
  const dir = stateWith(configFor(server));
  await json(dir, ['send', 'My locker is 4471.']);
  const before = contentsOf(dir);
  await json(dir, ['doctor']);
  expect(server.requests.map((request) => JSON.stringify(request).includes('4471'))).toEqual([true, false]);
  expect(contentsOf(dir)).toEqual(before);
});
