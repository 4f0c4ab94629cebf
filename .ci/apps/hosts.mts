// The adapters' types are written out, so this checks that the hosts' own types take them.
import type { ExtensionFactory } from '@earendil-works/pi-coding-agent';
import { createAgent, tool } from 'langchain';
import { openThreadkeep } from 'threadkeep';
import { threadkeepMiddleware } from 'threadkeep/langchain';
import extension, { threadkeepExtension } from 'threadkeep/pi';

const keep = await openThreadkeep({ stateDir: './state' });
const tools = [tool(() => 'Sunny', { name: 'weather', description: 'The forecast.' })];
const agent = createAgent({ model: 'openai:gpt-5', tools, middleware: [threadkeepMiddleware(keep)] });
const { messages } = await agent.invoke({ messages: ['Hello'] }, { configurable: { thread_id: 'a' } });

export const answer: string | undefined = messages.at(-1)?.text;
export const extensions: ExtensionFactory[] = [extension, threadkeepExtension(keep)];
