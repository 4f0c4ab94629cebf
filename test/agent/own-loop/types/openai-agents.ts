// A test compiles this file strictly, and then runs it. It has no cast.
import { Agent, type AgentInputItem, type OpenAIProvider, run, Runner, type Session } from '@openai/agents';
import type { Threadkeep } from '@threadkeep/library';
import { AgentsSession, recallTools, withThreadkeep } from '@threadkeep/library/openai-agents';

export async function app(keep: Threadkeep, models: OpenAIProvider): Promise<AgentInputItem[]> {
  const session = new AgentsSession(keep.session('user-42')) satisfies Session;
  const model = withThreadkeep(await models.getModel('test'), session);
  await run(new Agent({ name: 'Assistant', model, tools: recallTools(session) }), 'Hello', { session });
  const modelProvider = withThreadkeep(models, session, { contextWindow: (name) => (name ? 32_000 : 16_000) });
  await new Runner({ modelProvider }).run(new Agent({ name: 'Assistant', model: 'test' }), 'Hello', { session });
  const items: AgentInputItem[] = await session.getItems(2);
  await session.addItems(items);
  return session.getItems();
}
