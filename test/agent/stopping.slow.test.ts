import { expect, test } from 'vitest';
import { open } from './own-loop/support.js';
import { withThreadkeep } from '@threadkeep/library/ai-sdk';
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { generateText } from 'ai';
import { APIS, conversation } from '../serving/clients.js';
import { startProxy } from '../serving/proxy-support.js';
import { modelServer } from '../support/cli.js';
import { budget, SPENT } from '../support/guards.js';
import { servePipeline } from '../support/pipeline.js';
import { CALLERS_LOOPS, converse } from '../support/ways.js';

let step = 0;
const looping = () => ({ toolCalls: [{ name: 'look', arguments: { step: step++ } }] });
const tools = { look: () => 'more' };

test('a stranger is told why a plugin ended their turn, and nothing is retried or reported', async () => {
  const app = await servePipeline({ script: looping, extra: [budget(3)] });
  const result = await (await app.accept('Go')).result;
  expect(result).toMatchObject({ status: 'handled', stopped: SPENT });
  expect(result.error).toBeUndefined();
  await app.line.hears([SPENT]);
  await app.drained();
  expect(app.requests).toHaveLength(3);
  expect((await app.call('inbox.list')).items).toEqual([]);
  expect(app.logs).toEqual([]);
  expect((await (await app.accept('/status')).result).status).toBe('handled');
});

test.each(CALLERS_LOOPS)('under %s, the caller gets the reason and does not retry', async (way) => {
  const app = await converse(way, { answer: looping, tools, plugins: [budget(3)] });
  const error = await app.say('Go').catch((thrown) => thrown);
  expect(error.message.replace(/^422 /, '')).toBe(SPENT);
  expect(error.code.toUpperCase()).toBe('STOPPED');
  expect(app.server.requests).toHaveLength(3);
});

test.each(APIS)('the proxy does not pass on a call of %s that was stopped', async (api) => {
  const server = await modelServer({ api, respond: looping });
  const proxy = await startProxy(server.baseUrl, { plugins: [budget(3)] });
  const chat = conversation(api, { origin: proxy.origin, apiKey: 'made-up', model: 'test' }, tools);
  await expect(chat.say('Go')).rejects.toMatchObject({ status: 422, message: expect.stringContaining(SPENT) });
  expect(server.requests).toHaveLength(3);
  expect(proxy.warnings()).toEqual([]);
});

test('a side call is stopped too', async () => {
  const server = await modelServer({ respond: () => 'A title' });
  const { keep } = await open({ plugins: [budget(0)] });
  const real = createOpenAICompatible({ name: 'double', baseURL: server.baseUrl })('test');
  const model = withThreadkeep(real, keep.session('s'), { contextWindow: 20_000, isAside: true });
  await expect(generateText({ model, prompt: 'Title?' })).rejects.toMatchObject({ code: 'STOPPED' });
  expect(server.requests).toEqual([]);
});
