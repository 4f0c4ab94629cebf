import { z } from 'zod';
import { ThreadkeepError } from './errors.js';
import type { ToolResultMessage } from './messages.js';
import type { Route } from './routing.js';

/** A tool as the model sees it. */
export interface ToolSpec {
  name: string;
  description: string;
  /** A JSON Schema of type `object`. */
  parameters: Record<string, unknown>;
}

/** Who is calling a tool. */
export interface ToolContext {
  route: Route;
  callId: string;
  signal: AbortSignal;
}

/** Text, or the parts of a result. */
export type ToolOutput = string | (Pick<ToolResultMessage, 'content' | 'details'> & { isError?: boolean });

/** Something the agent can do. What `run` throws goes to the model as an error result. */
export interface Tool<Arguments = Record<string, unknown>> extends ToolSpec {
  /** Whether this session is offered the tool. By default, every session is. */
  offeredTo?(route: Route): boolean;
  run(args: Arguments, context: ToolContext): ToolOutput | Promise<ToolOutput>;
}

/** Decides which tools may be offered and run. */
export interface ToolPolicy {
  /** It must also respect `route.toolsAllow`. */
  allows(toolName: string, route: Route): boolean;
}

/** Makes a tool whose arguments are described and checked by a zod schema. */
export function defineTool<Schema extends z.ZodObject>(
  tool: Omit<Tool<z.output<Schema>>, 'parameters'> & { parameters: Schema },
): Tool {
  const { $schema: _dialect, ...parameters } = z.toJSONSchema(tool.parameters, { io: 'input' });
  return {
    ...tool,
    parameters,
    run(args, context) {
      const parsed = tool.parameters.safeParse(args);
      if (!parsed.success) throw new ThreadkeepError('BAD_ARGUMENTS', z.prettifyError(parsed.error));
      return tool.run(parsed.data, context);
    },
  };
}
