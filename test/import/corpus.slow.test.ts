import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { textOf } from '@threadkeep/transcript';
import { describe, expect, test } from 'vitest';
import { copyOpenClawState, corpus, tempDir } from '../support/files.js';
import { importInto, openImported } from './support.js';

const markersIn = (value) => JSON.stringify(value).match(/MK-A-[A-Z]+-\d+-[A-Z]/g) ?? [];

describe.skipIf(!corpus)('states that OpenClaw wrote', () => {
  test('2026.9.6: each key sends the model what OpenClaw sent, and what came before is found', async () => {
    const folder = join(corpus!, 'openclaw-2026.9.6');
    const expected = JSON.parse(readFileSync(join(folder, 'expected.json'), 'utf8'));
    const stateDir = tempDir();
    expect(await importInto(stateDir, join(folder, 'state'))).toMatchObject({
      code: 0,
      notes: [expect.stringContaining('makes them the owner')],
      disabledJobs: [],
    });
    const { session, agents } = JSON.parse(readFileSync(join(stateDir, 'threadkeep.json'), 'utf8'));
    expect(agents.entries.work.workspace).toBe(join(stateDir, 'workspace-work'));

    const requests = [];
    const script = (request) => (requests.push(request.messages), 'ok');
    const app = await openImported(stateDir, {
      script,
      config: { session, agents: { entries: { main: {}, work: {} } } },
    });
    expect((await app.storage.list('main')).total).toBe(10);
    for (const [
      key,
      { sessionId, label, thinkingLevel, modelOverride, delivery, inContext, afterLastRequest },
    ] of Object.entries(expected.sessions)) {
      const row = await app.storage.get(key);
      const kept = [row.sessionId, row.label, row.thinkingLevel, row.modelOverride, row.lastTo];
      expect(
        kept.map((value) => value ?? null),
        key,
      ).toEqual([sessionId, label, thinkingLevel, modelOverride, delivery?.to ?? null]);
      expect(markersIn(await app.context(key)), key).toEqual([...inContext, ...afterLastRequest]);
      await app.kernel.hold(key, (held) => held.commit({ patch: { modelOverride: null, providerOverride: null } }));
      await app.kernel.handle({ text: 'Again.', sessionKey: key });
      expect(markersIn(requests.pop().map(textOf)), key).toEqual([...inContext, ...afterLastRequest]);
    }
    expect(markersIn(await app.call('sessions.search', { query: 'MK-A-RESET-01-U' }))).toContain('MK-A-RESET-01-U');
    await app.kernel.handle({ text: '/resume' });
    expect(markersIn(await app.context('main'))).toContain('MK-A-MAIN-06-R');
    const { jobs } = JSON.parse(readFileSync(join(stateDir, 'cron/jobs.json'), 'utf8'));
    expect(jobs).toMatchObject(expected.cronJobs.map(({ state: _state, ...job }) => job));
    const [{ jobId }] = expected.cronRuns;
    expect(await app.kernel.use('records').readLog(`cron/runs/${jobId}`)).toMatchObject(expected.cronRuns);
  });

  test('2026.5.7: each key has the context that it has in place, and the conversation before its reset', async () => {
    const stateDir = tempDir();
    expect(await importInto(stateDir, join(corpus!, 'openclaw-2026.5.7/state'))).toMatchObject({
      code: 0,
      sessions: 21,
      jobs: 1,
    });
    const [imported, inPlace] = [await openImported(stateDir), await openImported(copyOpenClawState())];
    for (const { key } of (await inPlace.storage.list('main')).rows) {
      expect(await imported.context(key), key).toEqual(await inPlace.context(key));
      expect(await imported.conversations(key), key).toEqual(expect.arrayContaining(await inPlace.conversations(key)));
    }
    expect(await imported.conversations('main')).toHaveLength(2);
  });
});
