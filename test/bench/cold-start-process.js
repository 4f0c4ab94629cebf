// One cold process: it answers a first call through the AI SDK, with Threadkeep if it is given a state directory.
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { generateText } from 'ai';

const [baseURL, stateDir] = process.argv.slice(2);
let model = createOpenAICompatible({ name: 'openai', baseURL })('gpt-4o');
if (stateDir) {
  const published = (name) => import(new URL(`../../app/dist/exports/${name}.js`, import.meta.url));
  const [{ openThreadkeep }, { withThreadkeep }] = await Promise.all([published('index'), published('ai-sdk')]);
  const keep = await openThreadkeep({ stateDir });
  model = withThreadkeep(model, keep.session('ada:chat-7'));
}
await generateText({ model, system: 'You plan journeys.', prompt: 'How do I get from Lisbon to Porto?' });

const { user, system } = process.cpuUsage();
console.log(JSON.stringify({ elapsed: performance.now(), processor: (user + system) / 1000 }));
process.exit();
