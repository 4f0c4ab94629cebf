import { join } from 'node:path';
import { readTranscriptFile } from '@threadkeep/storage-jsonl';
import { buildContext } from '@threadkeep/transcript';
import { describe, expect, it } from 'vitest';
import { copyOpenClawState, corpus } from '../support/files.js';
import { emptyState, KEY, open, readJson } from './support.js';

describe.skipIf(!corpus)('files that other programs wrote', () => {
  it('give the leaf and context that pi builds, from a full read and from the tail', async () => {
    const stateDir = copyOpenClawState();
    const { storage, warnings } = await open({ stateDir });
    const byPi: Record<string, { leafId: string; roles: string[]; rewritten: boolean }> = readJson(
      join(corpus!, 'openclaw-2026.5.7/pi-0.73.1-context.json'),
    );
    const outline = (branch: Parameters<typeof buildContext>[0]) => ({
      leafId: branch.at(-1)?.id,
      roles: buildContext(branch).map(({ role }) => role),
      rewritten: false,
    });
    const intact = Object.entries(byPi).filter(([, { rewritten }]) => !rewritten);
    expect(intact).toHaveLength(33);
    for (const [name, expected] of intact) {
      const { branch, damage } = await readTranscriptFile(join(stateDir, 'agents', name.replace('/', '/sessions/')));
      expect([outline(branch), damage], name).toEqual([expected, []]);
    }
    expect(await storage.agents()).toEqual(['main', 'work']);
    for (const agent of await storage.agents()) {
      for (const { key, row } of (await storage.list(agent)).rows) {
        const expected = byPi[`${agent}/${row.sessionFile!.split('/').at(-1)}`];
        expect(outline((await storage.readContext({ key })).branch), key).toEqual(expected);
      }
    }
    expect(warnings).toEqual([]);
  });

  it("continue in a moved copy of OpenClaw's state, with every other field as it was", async () => {
    const { stateDir, store, folder } = emptyState(copyOpenClawState());
    const before = readJson(store);
    const { say, context, close } = await open({ stateDir });
    const history = await context();
    await say('more');
    expect(await context()).toEqual([...history, 'more']);
    await close();
    const moved = { sessionFile: join(folder, `${before[KEY].sessionId}.jsonl`), updatedAt: expect.any(Number) };
    expect(readJson(store)).toEqual({ ...before, [KEY]: { ...before[KEY], ...moved } });
  });

  it.each([
    ['pi-mono/session.jsonl', 463, 'line 440'],
    ['gjc-archive/03-raddit-dashboard-pr.jsonl', 586, 'line 31'],
  ])('%s is recovered onto one branch', async (name, length, place) => {
    const { entries, branch, damage } = await readTranscriptFile(join(corpus!, 'transcripts', name));
    expect([entries.length, branch.length]).toEqual([length, length]);
    expect(damage[0]).toContain(place);
  });
});
