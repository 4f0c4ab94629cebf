// An AI SDK app with its own zod, for `.ci/installs` to type-check, run and bundle beside the installed package.
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { generateText, tool } from 'ai';
import { openThreadkeep } from 'threadkeep';
import { recallTools, withThreadkeep } from 'threadkeep/ai-sdk';
import { defineTool, z as ours } from 'threadkeep/sdk';
import { startModelServer } from 'threadkeep/testkit';
import { z } from 'zod';
import { z as version4 } from 'zod/v4';

const server = await startModelServer({ api: 'openai-completions', respond: () => 'Hello.' });
const yourModel = createOpenAICompatible({ name: 'local', baseURL: server.providerConfig.baseUrl })('model');
const inputSchema = z.object({ city: z.string() });

const keep = await openThreadkeep({ stateDir: './app-state' });
const session = keep.session('acme:user-42');
const model = withThreadkeep(yourModel, session, { contextWindow: 128_000 });
const tools = { weather: tool({ inputSchema, execute: () => 'Rain.' }), ...recallTools(session) };
const { text } = await generateText({ model, system: 'Be brief.', tools, messages: [{ role: 'user', content: 'Hi' }] });
console.log(text); // prints: Hello.
await keep.close();
await server.close();

console.log('one zod:', ours.ZodString === version4.ZodString); // prints: one zod: true
const own = defineTool({ name: 'weather', description: '', parameters: inputSchema, run: ({ city }) => city.trim() });
console.log(JSON.stringify(own.parameters.required)); // prints: ["city"]
