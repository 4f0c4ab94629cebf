// One request to a serverless function. It says when its response has ended, and then waits to be killed.
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { openThreadkeep, storagePostgres } from '@threadkeep/library';
import { withThreadkeep } from '@threadkeep/library/ai-sdk';
import { jsonSchema, stepCountIs, streamText } from 'ai';

setInterval(() => {}, 1000);
process.once('message', async ({ config, baseURL, prompt, output }) => {
  const keep = await openThreadkeep({ plugins: [storagePostgres], config });
  const given = createOpenAICompatible({ name: 'double', baseURL, includeUsage: true })('test');
  const model = withThreadkeep(given, keep.session('s'), { contextWindow: 16_000, history: 'new' });
  const tools = output && { look: { inputSchema: jsonSchema({ type: 'object' }), execute: () => output } };
  process.send(await streamText({ model, prompt, tools, stopWhen: stepCountIs(5) }).text);
});
