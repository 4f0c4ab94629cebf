import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { manualClock } from '@threadkeep/testkit';
import { json, modelServer } from '../support/cli.js';
import { copyOpenClawState, corpus } from '../support/files.js';
import { boot } from '../support/kernel.js';

describe.skipIf(!corpus)('a copy of OpenClaw’s state directory', () => {
  const readJson = (...path) => JSON.parse(readFileSync(join(...path), 'utf8'));

  test('lists as OpenClaw listed it, under its own config', async () => {
    const theirs = readJson(corpus, 'openclaw-2026.5.7/cli/sessions-all-agents.json');
    const ours = await json(copyOpenClawState(), ['sessions', '--all-agents']);
    const essentials = ({ key, sessionId, updatedAt, kind, agentId }) => ({ key, sessionId, updatedAt, kind, agentId });
    expect(Object.keys(ours)).toEqual(Object.keys(theirs));
    expect(ours.sessions.map(essentials)).toEqual(theirs.sessions.map(essentials));
  });

  test('continues every conversation with its history, and keeps the fields it does not know', async () => {
    const stateDir = copyOpenClawState();
    const server = await modelServer();
    const config = readJson(stateDir, 'openclaw.json');
    config.models.providers.mock.baseUrl = server.baseUrl;
    const storePath = join(stateDir, 'agents/main/sessions/sessions.json');
    const before = readJson(storePath);
    // The tests' own plugin has to pass OpenClaw's list like any other.
    config.plugins.allow.push('observer');
    const { say, kernel, context } = await boot({
      script: null,
      storage: null,
      stateDir,
      config,
      clock: manualClock(before['agent:main:commands'].updatedAt),
    });

    for (const [sessionKey, { sessionId }] of Object.entries(before)) {
      const known = (await context(sessionKey)).length;
      expect(await say('Where were we?', { sessionKey })).toMatchObject({ sessionId, status: 'answered' });
      expect(await context(sessionKey)).toHaveLength(known + 2);
    }
    expect(JSON.stringify(server.requests[0].messages)).toContain('Ship the billing export as CSV');
    expect((await say('hi', { from: { channel: 'telegram', senderId: '111222333' } })).sessionId).toBe(
      before['agent:main:telegram:direct:alice'].sessionId,
    );
    expect(server.rejections).toEqual([]);
    await kernel.close();
    expect(readJson(storePath)['agent:main:main'].skillsSnapshot).toEqual(before['agent:main:main'].skillsSnapshot);
  });
});
