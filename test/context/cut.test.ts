import { findCut, renderInStages, safeBoundaries, toolCalls } from '@threadkeep/transcript';
import fc from 'fast-check';
import { expect, test } from 'vitest';

const user = (text = 'u') => ({ role: 'user', content: text });
const calling = (ids, stopReason = 'toolUse') => ({
  role: 'assistant',
  stopReason,
  content: ids.map((id) => ({ type: 'toolCall', id, name: 't', arguments: {} })),
});
const result = (id, text = 'r') => ({
  role: 'toolResult',
  toolCallId: id,
  toolName: 't',
  content: [{ type: 'text', text }],
});

test('a pending block stays in the tail; aborted and abandoned calls hold nothing open', () => {
  expect(safeBoundaries([user(), calling(['a', 'b']), result('a')])).toEqual([0, 1]);
  expect(safeBoundaries([user(), calling(['a'], 'aborted')])).toEqual([0, 1, 2]);
  expect(safeBoundaries([calling(['a']), user(), calling(['a']), result('a')])).toEqual([0, 1, 2, 4]);
});

const conversation = fc.array(fc.tuple(fc.nat(3), fc.nat(3), fc.boolean()), { maxLength: 12 }).map((steps) =>
  steps.flatMap(([calls, answered, aside], step) => {
    const ids = Array.from({ length: calls }, (_, index) => `${step}.${index}`);
    const between = aside ? [{ role: 'custom', content: 'aside' }] : [];
    return calls ? [calling(ids), ...between, ...ids.slice(0, answered).map((id) => result(id))] : [user()];
  }),
);

test('no cut parts a result from its call', () => {
  const property = fc.property(conversation, fc.nat(30), fc.nat(30), (messages, keepTokens, slack) => {
    const kept = messages.slice(findCut(messages, { keepTokens, maxTokens: keepTokens + slack }, () => 1));
    const calls = kept.flatMap(toolCalls).map(({ id }) => id);
    expect(kept.filter((message) => message.role === 'toolResult' && !calls.includes(message.toolCallId))).toEqual([]);
  });
  fc.assert(property, { seed: 5, numRuns: 500 });
});

test('stages fit, lose no text, and keep a call with results that fit beside it', async () => {
  const count = (text) => Math.ceil(text.length / 4);
  const property = fc.asyncProperty(fc.array(fc.nat(700), { maxLength: 10 }), async (sizes) => {
    const messages = sizes.flatMap((size, index) => [calling([`c${index}`]), result(`c${index}`, '😀'.repeat(size))]);
    const stages = await renderInStages(messages, 200, count);
    expect(stages.filter((stage) => count(stage) > 200 || !stage.isWellFormed())).toEqual([]);
    expect(stages.join('').split('😀').length - 1).toBe(sizes.reduce((sum, size) => sum + size, 0));
    if (sizes.every((size) => size < 300))
      expect(stages.filter((stage) => !stage.startsWith('<assistant>'))).toEqual([]);
  });
  await fc.assert(property, { seed: 6, numRuns: 200 });
});
