import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { describe, expect, test } from 'vitest';
import { boot, compactionConfig, MAIN, words } from '../support/kernel.js';

/** A folder in which pi 0.73.1 is installed. */
const peers = process.env.THREADKEEP_PEERS;

describe.skipIf(!peers)('pi 0.73.1 opens what we write', () => {
  test.each([false, true])(
    'builds the same context after each step, with truncateAfterCompaction %s',
    async (truncateAfterCompaction) => {
      const entry = pathToFileURL(join(peers, 'node_modules/@mariozechner/pi-coding-agent/dist/index.js'));
      const { SessionManager } = await import(/* @vite-ignore */ entry.href);
      const toolCalls = [
        { name: 'write', arguments: { path: 'big', content: words(9000) } },
        { name: 'read', arguments: { path: 'big' } },
      ];
      const script = ({ messages }) =>
        messages.at(-1).content[0]?.text === 'use tools' ? { text: 'On it', toolCalls } : 'ok';
      const config = compactionConfig({ provider: 'extractive', truncateAfterCompaction });
      const { say, kernel, row, context } = await boot({ storage: null, window: 16_000, script, config });

      const steps = [
        ['héllo 😀'],
        ['disk is full', { system: 'notice' }],
        ['use tools'],
        [words(6000)],
        [words(6000)],
        ['/compact'],
        ['more'],
        ['/new'],
        ['fresh'],
      ];
      for (const step of steps) {
        await say(...step);
        const { sessionFile, sessionId } = await row();
        const written = readFileSync(sessionFile, 'utf8');
        const pi = SessionManager.open(sessionFile);
        expect(pi.getSessionId()).toBe(sessionId);
        expect(pi.getLeafId()).toBe((await kernel.read(MAIN)).branch.at(-1)?.id ?? null);
        expect(pi.buildSessionContext().messages).toEqual(await context());
        expect(readFileSync(sessionFile, 'utf8')).toBe(written);
      }
    },
  );
});
