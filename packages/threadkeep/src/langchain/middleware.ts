import type { LoopSession } from '@threadkeep/sdk';
import { fieldsOf } from '@threadkeep/util';
import { badArguments, checkContextWindow } from '../adapters.js';
import { type ChatModel, type RunConfig, wrapModel } from './model.js';

/** How the middleware treats its agent's calls. */
export interface ThreadkeepMiddlewareOptions {
  /** The model's window in tokens. By default its profile's `maxInputTokens`, or else 128,000. */
  contextWindow?: number;
  /** True if every call is a side call, such as a sub-agent's, and false if none is. By default each call shows which it is. */
  isAside?: boolean;
}

/** What `createAgent` takes in `middleware`. It is written out here, so that the adapter depends on no version of LangChain. */
export interface ThreadkeepMiddleware {
  name: string;
  tools: Record<string, unknown>[];
  wrapModelCall<Request extends { model: unknown; tools: unknown[]; runtime: unknown }, Answer>(
    request: Request,
    handler: (request: Request) => Answer,
  ): Answer;
}

interface Sessions {
  session(name: string): LoopSession;
}

function sessionOf(keep: Sessions, config: unknown): LoopSession {
  const id = fieldsOf(fieldsOf(config).configurable).thread_id;
  if (typeof id === 'number' || (typeof id === 'string' && id)) return keep.session(String(id));
  throw badArguments(
    "Threadkeep names a conversation by its thread. Run the agent with { configurable: { thread_id: 'user-42' } }.",
  );
}

/** One agent serves many threads, so each call of a tool finds its session. */
function recallTools(keep: Sessions): Record<string, unknown>[] {
  return keep
    .session('any')
    .recallTools()
    .map(({ name, description, parameters }) => ({
      // By this mark LangChain tells a tool that it runs from one that the provider runs.
      lc_runnable: true,
      name,
      description,
      schema: parameters,
      async invoke({ id, args }: { id?: string; args: Record<string, unknown> }, config: RunConfig) {
        const tools = sessionOf(keep, config).recallTools();
        return tools.find((tool) => tool.name === name)?.run(args, { callId: id, signal: config.signal });
      },
    }));
}

/**
 * Stores each thread of an agent in the session of that name, and keeps its requests inside the model's window. Put it last in `middleware`.
 * @example
 * const agent = createAgent({ model, tools, checkpointer, middleware: [threadkeepMiddleware(keep)] });
 * await agent.invoke({ messages: ['Hello'] }, { configurable: { thread_id: 'acme:user-42' } });
 */
export function threadkeepMiddleware(
  keep: { session(name: string): LoopSession },
  options: ThreadkeepMiddlewareOptions = {},
): ThreadkeepMiddleware {
  if (typeof keep?.session !== 'function')
    throw badArguments('threadkeepMiddleware needs what openThreadkeep resolves with.');
  if (options.contextWindow !== undefined) checkContextWindow(options.contextWindow);
  const ownTools = recallTools(keep);
  return {
    name: 'Threadkeep',
    tools: ownTools,
    wrapModelCall(request, handler) {
      const model = wrapModel(request.model as ChatModel, sessionOf(keep, request.runtime), options);
      // An agent without tools may have a model that takes none.
      const hasTools = request.tools.some((tool) => !ownTools.includes(tool as Record<string, unknown>));
      return handler({ ...request, model, tools: hasTools ? request.tools : [] });
    },
  };
}
