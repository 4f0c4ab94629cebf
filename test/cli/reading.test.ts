import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createKernel } from '@threadkeep/kernel';
import { describe, expect, test } from 'vitest';
import { modelServer, run, stateWith } from '../support/cli.js';
import { boot, MAIN } from '../support/kernel.js';

const write = (dir, name, text) =>
  writeFileSync(join(dir, name), typeof text === 'string' ? text : JSON.stringify(text));

describe('a config that names what we lack', () => {
  test('lets commands read, with a warning for each thing, and stops those that would change anything', async () => {
    const server = await modelServer();
    const { say, kernel, stateDir: dir } = await boot({ storage: null });
    await say('apples');
    await kernel.close();
    write(dir, 'failing.mjs', 'export default { name: "failing", setup() { throw new Error("no licence") } }');
    write(dir, 'threadkeep.json', {
      models: {
        providers: { double: server.providerConfig, aws: { api: 'bedrock-converse-stream', apiKey: '${AWS_KEY}' } },
      },
      agents: {
        defaults: {
          model: { primary: 'double/test', fallbacks: ['aws/x'] },
          compaction: { provider: 'lossless' },
          sandbox: { mode: 'all' },
        },
        list: [{ id: 'main' }, { id: 'work', model: 'copilot/x' }],
      },
      channels: { telegram: { dmPolicy: 'by-invitation' } },
      plugins: { load: { paths: ['./gone', './failing.mjs'] } },
    });
    const causes = [
      /bedrock-converse/,
      /AWS_KEY/,
      /copilot\/x/,
      /"lossless"/,
      /sandbox/,
      /dmPolicy/,
      /gone.*provides the storage/,
      /no licence/,
    ];
    const [listed, shown, examined, sent] = await Promise.all(
      [['sessions'], ['sessions', 'export', 'main'], ['doctor', '--fix'], ['send', 'pears']].map((args) =>
        run(dir, args),
      ),
    );
    expect([listed, shown]).toMatchObject([
      { code: 0, stdout: expect.stringContaining(MAIN) },
      { code: 0, stdout: expect.stringContaining('apples') },
    ]);
    for (const text of [listed.stderr, shown.stderr, examined.stdout + examined.stderr])
      for (const cause of causes) expect(text).toMatch(cause);
    expect(sent).toMatchObject({ code: 1, stderr: expect.stringMatching(/^error: Cannot load plugin "\.\/gone"/) });
    expect([examined.code, server.requests.length]).toEqual([1, 0]);
  });

  test('never shows the files in place of a storage that does not start', async () => {
    const dir = stateWith({ plugins: { load: { paths: ['./store.mjs'] } } });
    write(
      dir,
      'store.mjs',
      'export default { name: "store", provides: ["storage", "upkeep", "records", "queue"], setup() { throw new Error("down") } }',
    );
    const onDatabase = stateWith({ plugins: { entries: { 'storage-postgres': { config: { url: '${DATABASE}' } } } } });
    expect(await Promise.all([run(dir, ['sessions']), run(onDatabase, ['sessions'])])).toEqual([
      { code: 1, stdout: '', stderr: expect.stringMatching(/^error: .*"store" failed: down/) },
      { code: 1, stdout: '', stderr: expect.stringMatching(/^error: .*variable DATABASE/) },
    ]);
  });

  test('a kernel that only reads starts under a restriction that nothing enforces, and can do nothing else', async () => {
    const { composition, stateDir, requests } = await boot();
    const config = { agents: { defaults: { sandbox: { mode: 'all' } } } };
    const kernel = await createKernel({ ...composition, config, stateDir, readOnly: true });
    const attempts = [
      () => kernel.handle({ text: 'hi' }),
      () => kernel.use('inbox').accept({ id: '1', text: 'hi' }),
      () => kernel.hold(MAIN, () => {}),
      () => kernel.engine(MAIN).append([{ role: 'user', content: 'hi', timestamp: 1 }]),
      () => kernel.serve(),
    ];
    for (const attempt of attempts) await expect(attempt()).rejects.toMatchObject({ code: 'READ_ONLY' });
    expect([(await kernel.read(MAIN)).row, requests]).toEqual([undefined, []]);
    await kernel.close();
  });
});
