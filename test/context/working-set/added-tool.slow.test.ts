import { createGoogleGenerativeAI } from '@ai-sdk/google';
import { withThreadkeep } from '@threadkeep/library/ai-sdk';
import { generateText, jsonSchema, stepCountIs, streamText } from 'ai';
import { describe, expect, test } from 'vitest';
import { open, provider } from '../../agent/own-loop/support.js';
import { CALLERS_LOOPS } from '../../support/ways.js';
import { agent, calling, fileText, reading, stubIds } from './support.js';

describe.each(CALLERS_LOOPS)('under %s, with no recall tools', (way) => {
  test('stubs open one after another, unseen and on the bill, and a model that does nothing else is stopped', async () => {
    const app = await agent(way, { hasRecallTools: false });
    await app.run('Read them', () => reading(24));
    const ids = stubIds(app.turns().at(-1));
    expect([app.turns()[0].tools, app.turns().at(-1).tools]).toEqual([['look'], ['look', 'recall_read']]);

    const before = await app.figures();
    const results = [];
    const opening = (count) =>
      function* () {
        for (let at = 0; at < count; at++)
          results.push((yield calling('recall_read', { id: ids[at % ids.length] })).messages.at(-1).text);
        yield 'Seen.';
      };
    expect(await app.run('Compare them', opening(7))).toBe('Seen.');
    expect(results).toEqual(ids.slice(0, 7).map((_, at) => expect.stringContaining(`line 200 of src/f${at}.ts`)));
    await app.run('Thanks');
    const { rereads, bill } = await app.figures();
    expect([rereads, app.server.rejections]).toEqual([7, []]);
    // Each file was sent once as the tool's result, and once in its own place.
    expect(bill - before.bill).toBeGreaterThan(2 * 7 * 2000);

    await expect(app.run('Again', opening(40))).rejects.toThrow('did nothing but call recall_read');
  });
});

async function underAiSdk({ api, modelAt, ...options }, script) {
  const steps = script();
  const { server, model } = await provider({
    ...(api && { api }),
    answer: (request) => steps.next(request).value ?? 'ok',
  });
  const { keep } = await open();
  const look = { inputSchema: jsonSchema({ type: 'object' }), execute: ({ path }) => fileText(path, 2700) };
  const result = await (api ? streamText : generateText)({
    model: withThreadkeep(modelAt?.(server) ?? model, keep.session('s'), { contextWindow: 200_000 }),
    prompt: 'Read them',
    tools: { look },
    stopWhen: stepCountIs(28),
    ...options,
  });
  return { text: await result.text, server };
}

test('Gemini’s signature stays when the call that had it is kept from the caller', async () => {
  const modelAt = ({ baseUrl }) => createGoogleGenerativeAI({ baseURL: baseUrl, apiKey: 'test' })('gemini-3-pro');
  const { text, server } = await underAiSdk({ api: 'google-generative-ai', modelAt }, function* () {
    yield* reading(23);
    const [id] = stubIds(yield calling('look', { path: 'a.ts' }));
    yield {
      thinking: 'hm',
      toolCalls: [
        { name: 'recall_read', arguments: { id } },
        { name: 'look', arguments: { path: 'b.ts' } },
      ],
    };
    yield 'Done.';
  });
  expect([text, server.rejections.join()]).toEqual(['Done.', '']);
});

test('nothing is hidden from a model that may call only one tool', async () => {
  const { server } = await underAiSdk({ toolChoice: { type: 'tool', toolName: 'look' } }, () => reading(28));
  expect(server.requests.flatMap(stubIds)).toEqual([]);
});
