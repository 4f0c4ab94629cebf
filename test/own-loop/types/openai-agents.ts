// A test compiles this file strictly. It has no cast.
import { Agent, type AgentInputItem, type Model, OpenAIProvider, Runner, run, type Session } from '@openai/agents';
import type { Threadkeep } from '@threadkeep/cli';
import { AgentsSession, recallTools, withThreadkeep } from '@threadkeep/cli/openai-agents';

export async function app(keep: Threadkeep, model: Model): Promise<[Session, AgentInputItem[]]> {
  const session = new AgentsSession(keep.session('user-42'));
  const agent = new Agent({ name: 'Assistant', model: withThreadkeep(model, session), tools: recallTools(session) });
  await run(agent, 'Hello', { session });
  const modelProvider = withThreadkeep(new OpenAIProvider(), session, {
    contextWindow: (name) => (name ? 8000 : 4000),
  });
  await new Runner({ modelProvider }).run(agent, 'Hello', { session, stream: true });
  const items: AgentInputItem[] = await session.getItems(2);
  await session.addItems(items);
  return [session, items];
}
