import type { LoopSession } from '@threadkeep/sdk';
import { badArguments, checkContextWindow } from '../adapters.js';
import { type ChatModel, wrapModel } from './model.js';
import { isRecallTool, recallTools, sessionOf } from './tools.js';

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
  return {
    name: 'Threadkeep',
    tools: recallTools(keep),
    wrapModelCall(request, handler) {
      const model = wrapModel(request.model as ChatModel, sessionOf(keep, request.runtime), options);
      // An agent without tools may have a model that takes none.
      const hasTools = request.tools.some((tool) => !isRecallTool(tool));
      return handler({ ...request, model, tools: hasTools ? request.tools : [] });
    },
  };
}
