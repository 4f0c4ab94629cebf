import { withThreadkeep } from '@threadkeep/library/ai-sdk';
import { AgentsSession } from '@threadkeep/library/openai-agents';
import { callMethod } from '@threadkeep/sdk';
import { generateText } from 'ai';
import { expect, test } from 'vitest';
import { agentsProvider, agentWith, appOn } from './agents-support.js';
import { open, provider } from './support.js';

/** A dollar for each token. */
const listed = (under, id) => ({
  models: { providers: { [under]: { models: [{ id, cost: { input: 1e6, output: 1e6 } }] } } },
});
const totalOf = async (keep) =>
  (await callMethod(keep.kernel.registered('methods'), 'sessions.costs', { key: keep.session('s').key })).total;

async function askAs(sdkProvider, modelId, config = {}) {
  const { model } = await provider();
  const { keep } = await open({ config });
  const named = { specificationVersion: model.specificationVersion, supportedUrls: {}, provider: sdkProvider, modelId };
  const wrapped = withThreadkeep({ ...named, doGenerate: (options) => model.doGenerate(options) }, keep.session('s'));
  await generateText({ model: wrapped, prompt: 'Hi' });
  await keep.kernel.idle();
  return totalOf(keep);
}

test.each([
  ['openai.responses', 'gpt-4.1', 'openai'],
  ['openai.chat', 'gpt-4.1', 'openai.chat'],
  ['lab.chat', 'qwen3', 'lab'],
  ['openai.chat', 'our-own', 'lab'],
])('under the AI SDK, %s/%s costs what its entry under %s says', async (name, id, under) => {
  const { input, output, cost } = await askAs(name, id, listed(under, id));
  expect(cost).toBeCloseTo(input + output);
});

test.each([
  ['openai.responses', 'gpt-4.1'],
  ['azure.responses', 'gpt-4.1'],
  ['anthropic.messages', 'claude-sonnet-4-5'],
  ['google.generative-ai', 'gemini-2.5-flash'],
  ['google.vertex.chat', 'gemini-2.5-flash'],
  ['amazon-bedrock', 'us.anthropic.claude-sonnet-4-5-20250929-v1:0'],
  ['deepseek.chat', 'deepseek-chat'],
  ['xai.chat', 'grok-3'],
  ['gateway', 'openai/gpt-4.1'],
])('under the AI SDK, %s/%s has the catalogue’s price', async (name, id) => {
  expect((await askAs(name, id)).cost).toBeGreaterThan(0);
});

test('a model that only shares a priced model’s id stays unpriced', async () => {
  expect(await askAs('ollama.chat', 'gpt-4.1')).toMatchObject({ cost: null, unpricedCalls: 1 });
});

test.each([
  ['its entry', listed('lab', 'gpt-4.1'), 1, 1],
  ['the catalogue', {}, 2e-6, 8e-6],
])('under the Agents SDK, a call is priced from %s', async (_, config, inputPrice, outputPrice) => {
  const { keep } = await open({ config });
  await appOn(await agentsProvider(), new AgentsSession(keep.session('s')))(agentWith({ model: 'gpt-4.1' }), 'Hi');
  await keep.kernel.idle();
  const { input, output, cost } = await totalOf(keep);
  expect(cost / (input * inputPrice + output * outputPrice)).toBeCloseTo(1);
});
