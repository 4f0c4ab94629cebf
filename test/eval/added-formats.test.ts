import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { readConversations } from '@threadkeep/eval';
import { defaultPlugins } from '@threadkeep/library';
import { expect, onTestFinished, test, vi } from 'vitest';
import { tempDir } from '../support/files.js';
import { plugin } from '../support/kernel.js';

function readWith(read) {
  const stateDir = tempDir();
  const path = join(stateDir, 'given.txt');
  writeFileSync(path, 'Hello');
  const mine = plugin('mine', (api) => api.registerFileFormat({ id: 'mine', label: 'my files', read }));
  return readConversations({ plugins: [...defaultPlugins, mine], config: {}, env: {}, stateDir }, [path]);
}

const ask = { role: 'user', content: 'Hi' };
const call = { type: 'toolCall', id: 'c', name: 'ls', arguments: {} };
const calling = (fields) => ({ role: 'assistant', content: [{ ...call, ...fields }] });
const result = { role: 'toolResult', toolCallId: 'c', content: 'a.md' };

test('an added format’s call and result are read', async () => {
  const [{ branch }] = await readWith(() => [[ask, calling(), result]]);
  expect(branch.map(({ message }) => message.content[0].type)).toEqual(['text', 'toolCall', 'text']);
});

test.each([
  ['as in [messages]', [ask]],
  ['message 2: Tool calls go in content', [[ask, { role: 'assistant', content: 'Hm', tool_calls: [] }]]],
  ['message 2: content.0.type', [[ask, calling({ type: 'tool_use' })]]],
  ['message 2: content.0.arguments', [[ask, calling({ arguments: '{}' })]]],
  ['message 3: toolCallId', [[ask, calling(), { ...result, toolCallId: undefined }]]],
  ['message 1: timestamp', [[{ ...ask, timestamp: '2024-01-01' }]]],
])('an added format’s mistake is named: %s', async (problem, lists) => {
  await expect(readWith(() => lists)).rejects.toThrow(problem);
});

test('an added format that never answers is given up', async () => {
  onTestFinished(() => vi.useRealTimers());
  function hang() {
    vi.useFakeTimers({ toFake: ['setTimeout'] });
    queueMicrotask(() => vi.runAllTimers().useRealTimers());
    return new Promise(() => {});
  }
  await expect(readWith(hang)).rejects.toThrow(/"mine".*did not finish within 60 s/);
});
