import {
  compaction,
  compactionExtractive,
  createKernel,
  hygiene,
  routing,
  storageJsonl,
  tokenizer,
} from '@threadkeep/library';
import { ModelError } from '@threadkeep/sdk';
import { assistantMessage, budgetFor, countPrompt, planCompaction, textOf } from '@threadkeep/transcript';
import { expect, onTestFinished, test } from 'vitest';
import { tempDir } from '../support/files.js';
import { isSummaryRequest, words } from '../support/kernel.js';

const MODEL = { provider: 'own', id: 'model', api: 'own', contextWindow: 4000 };
const user = (content) => ({ role: 'user', content, timestamp: 0 });
const answer = (text) =>
  assistantMessage(MODEL, { content: [{ type: 'text', text }], stopReason: 'stop', timestamp: 0 });

/** No model, runner, channel or inbox. */
async function open(stateDir = tempDir()) {
  const kernel = await createKernel({
    plugins: [storageJsonl, routing, tokenizer, hygiene, compaction, compactionExtractive],
    stateDir,
  });
  onTestFinished(() => kernel.close());
  return {
    kernel,
    stateDir,
    engine: kernel.engine('chat'),
    row: async () => (await kernel.read('agent:main:chat')).row,
  };
}

test('a loop of the caller’s own stays in its window, and its own model writes the summaries', async () => {
  const { kernel, engine, row } = await open();
  const housekeeping = [];
  const model = { ...MODEL, complete: async (request) => (housekeeping.push(request), answer('What was said.')) };
  for (let turn = 0; turn < 20; turn++) {
    await engine.append([user(words(400, `turn ${turn}`))]);
    const request = await engine.context({ model, system: 'Be brief.' });
    expect(countPrompt(request, kernel.use('tokenizer'))).toBeLessThan(MODEL.contextWindow);
    expect([request.system, textOf(request.messages.at(-1))]).toEqual([
      'Be brief.',
      expect.stringContaining(`turn ${turn}`),
    ]);
    await engine.append([answer('ok')]);
    await engine.settle();
  }
  await kernel.idle();
  expect((await row()).compactionCount).toBeGreaterThan(1);
  expect(housekeeping.length > 1 && housekeeping.every(isSummaryRequest)).toBe(true);
});

test('context makes room at once, recover cures only what it knows, and settle trusts the usage', async () => {
  const { kernel, engine, row } = await open();
  await engine.append(Array.from({ length: 20 }, (_, index) => (index % 2 ? user : answer)(words(400))));
  const first = await engine.context({ model: MODEL });
  expect(countPrompt(first, kernel.use('tokenizer'))).toBeLessThan(MODEL.contextWindow);

  expect(await engine.recover(new ModelError('rate_limit', 'Slow down.'))).toBe(false);
  expect(await engine.recover(new ModelError('overflow', 'Too long.'))).toBe(true);
  expect((await engine.context({ model: MODEL })).messages.length).toBeLessThan(first.messages.length);

  await engine.append([answer(words(900)), user(words(900)), answer('ok')]);
  await engine.settle({ input: 3900, output: 5 });
  await kernel.idle();
  expect(await row()).toMatchObject({ inputTokens: 3900, compactionCount: 3 });
});

test('rewind makes a branch, also from before a compaction and to the very start, and it outlasts a restart', async () => {
  const first = await open();
  const [question] = await first.engine.append([user('question'), answer('first answer')]);
  await first.engine.append(Array.from({ length: 21 }, (_, index) => (index % 2 ? answer : user)(words(400))));
  await first.engine.context({ model: MODEL });
  await first.engine.rewind(question.id);
  await first.engine.append([answer('second answer'), user('and?')]);
  await first.kernel.close();

  const second = await open(first.stateDir);
  const texts = async ({ engine }) => (await engine.context({ model: MODEL })).messages.map(textOf);
  expect(await texts(second)).toEqual(['question', 'second answer', 'and?']);
  await expect(second.engine.rewind('nothing')).rejects.toMatchObject({ code: 'NO_ENTRY' });
  await second.engine.rewind(null);
  await second.engine.append([user('edited')]);
  await second.kernel.close();
  expect(await texts(await open(first.stateDir))).toEqual(['edited']);
});

test('a compaction can be planned with no plugin', () => {
  const branch = Array.from({ length: 10 }, (_, index) => ({
    type: 'message',
    id: `${index}`,
    message: (index % 2 ? answer : user)('text'),
  }));
  const { keepRecentTokens, threshold, summaryTokens } = budgetFor({}, MODEL, 0);
  // The tail of 1,333 tokens has room for three of these.
  const counter = { countMessage: () => 400, countText: () => 1 };
  const plan = planCompaction(branch, { keepTokens: keepRecentTokens, maxTokens: threshold, summaryTokens }, counter);
  expect([plan.leaving.length, plan.firstKeptEntryId]).toEqual([7, '7']);
});

test('the engine refuses what the context could not hold, and stores none of it', async () => {
  const { kernel } = await open();
  const good = { role: 'user', content: 'hi', timestamp: 1 };
  const bad = [null, 'hi', { role: 'system', content: 'x' }, { role: 'assistant', content: 'x' }, { role: 'user' }];
  for (const message of bad)
    await expect(kernel.engine('main').append([good, message])).rejects.toMatchObject({ code: 'BAD_MESSAGE' });
  expect((await kernel.read('agent:main:main')).row).toBeUndefined();
  expect(() => kernel.engine(undefined)).toThrow('needs a session key');
});
