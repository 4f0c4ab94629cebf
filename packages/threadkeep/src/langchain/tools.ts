// The recall tools in LangChain's form. One agent serves many threads, so each call of a tool finds its session.
import { type LoopSession, messageOf } from '@threadkeep/sdk';
import { fieldsOf } from '@threadkeep/util';
import { badArguments } from '../adapters.js';

interface Sessions {
  session(name: string): LoopSession;
}

export function sessionOf(keep: Sessions, config: unknown): LoopSession {
  const id = fieldsOf(fieldsOf(config).configurable).thread_id;
  if (typeof id === 'number' || (typeof id === 'string' && id)) return keep.session(String(id));
  throw badArguments(
    "Threadkeep names a conversation by its thread. Run the agent with { configurable: { thread_id: 'user-42' } }.",
  );
}

export const isRecallTool = (tool: unknown): boolean => fieldsOf(tool).isThreadkeeps === true;

export function recallTools(keep: Sessions): Record<string, unknown>[] {
  return keep
    .session('any')
    .recallTools()
    .map(({ name, description, parameters }) => ({
      // By this mark LangChain tells a tool that it runs from one that the provider runs.
      lc_runnable: true,
      isThreadkeeps: true,
      name,
      description,
      schema: parameters,
      async invoke({ id, args }: { id?: string; args: Record<string, unknown> }, config: { signal?: AbortSignal }) {
        const tools = sessionOf(keep, config).recallTools();
        try {
          return await tools.find((tool) => tool.name === name)?.run(args, { callId: id, signal: config.signal });
        } catch (error) {
          // Beside any middleware that wraps tools, LangChain would end the run for a mistyped id.
          config.signal?.throwIfAborted();
          return `Error: ${messageOf(error)}`;
        }
      },
    }));
}
