import { z } from 'zod';
import { ThreadkeepError } from './errors.js';
import type { ToolResultMessage } from './messages.js';
import type { Origin, Route } from './routing.js';
import { describeArguments } from './tool-schema.js';
import type { Turn } from './turn.js';

/** A tool as the model sees it. */
export interface ToolSpec {
  name: string;
  description: string;
  /** A JSON Schema of type `object`. */
  parameters: Record<string, unknown>;
}

/** Who is calling a tool. */
export interface ToolContext {
  /** The session, and in `owner` whether the owner asked. */
  route: Route;
  /** Who wrote the turn's message. Absent if it has no `from`, and in housekeeping. */
  sender?: Origin;
  /** The `context.metadata` that `handle` was given. */
  metadata?: Readonly<Record<string, unknown>>;
  callId: string;
  signal: AbortSignal;
  /** Absent in housekeeping and under a caller's loop. Change the session's row with `turn.session.commit({ patch })`. */
  turn?: Turn;
}

/** A tool call that is about to run. */
export interface ToolUse {
  readonly name: string;
  /** The tool's schema has not checked them yet. */
  arguments: Record<string, unknown>;
  /** Runs the tool. Replace it with a function that calls it, to see or change the result. */
  run(this: void, args: Record<string, unknown>): Promise<ToolOutput>;
  /** The call does not run, and the model is told this reason. */
  refuse?: string;
  /** The call waits until a person, who is asked this, approves it. Where nobody can be asked, it is refused. `false` lifts an earlier tap's hold. */
  hold?: string | false;
}

/** Text; the parts of a result, whose `content` is a list of blocks; or any other value, which the model gets as JSON. */
export type ToolOutput =
  | string
  | (Pick<ToolResultMessage, 'content' | 'details'> & { isError?: boolean })
  | object
  | number
  | boolean
  | null
  | void;

/**
 * What a tool's calls and results are to the agent's work, which decides what outlasts hiding and summaries:
 * - `plan`: the plan or todo list. The latest stays.
 * - `instructions`: a skill or other guidance. It stays, or leaves a line that says to load it again.
 * - `answer`: what the user replied. It stays.
 * - `change`: it changes the file that it names. The name stays.
 * - `output`: none of these, whatever it looks like.
 */
export type ToolRole = 'plan' | 'instructions' | 'answer' | 'change' | 'output';

/** Something the agent can do. What `run` throws goes to the model as an error result. */
export interface Tool<Arguments = Record<string, unknown>> extends ToolSpec {
  /** Whether this session is offered the tool. By default, every session is. */
  offeredTo?(route: Route): boolean;
  /** It returns a stored message, given its entry's id or `shortId` as the argument `id`. Stubs name it, so that the model can open them. */
  opensEntries?: boolean;
  /** Left out, each call is judged by its shape. */
  role?: ToolRole;
  run(args: Arguments, context: ToolContext): ToolOutput | Promise<ToolOutput>;
}

/** Tools that are known only after setup, and may change, such as those of a server. */
export interface ToolSource {
  /** What the name of each of its tools starts with. No two sources have the same. */
  prefix: string;
  /** Its tools as they are now. Keep their order, since a change costs the provider's cache. */
  tools(): readonly Tool[];
  /** Runs before the model's part of a turn that may use its tools. The turn waits for it, so it must be brief. */
  prepare?(route: Route): Promise<void>;
}

/** Decides which tools may be offered and run. */
export interface ToolPolicy {
  /** It must also respect `route.toolsAllow`. */
  allows(toolName: string, route: Route): boolean;
  /** False if no tool of the source with this prefix can be allowed, so that it need not be started. */
  allowsSource?(prefix: string, route: Route): boolean;
}

type Validation<Output> =
  | { readonly value: Output; readonly issues?: undefined }
  | {
      readonly issues: readonly {
        readonly message: string;
        readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
      }[];
    };

/** A schema of any library that follows Standard Schema, such as zod, valibot or arktype. */
export interface StandardSchema<Output = unknown> {
  readonly '~standard': {
    readonly vendor: string;
    readonly validate: (value: unknown) => Validation<Output> | Promise<Validation<Output>>;
    readonly types?: { readonly output: Output } | undefined;
    readonly jsonSchema?: { readonly input: (options: { target: 'draft-2020-12' }) => Record<string, unknown> };
  };
}

type OutputOf<Schema extends StandardSchema> = NonNullable<Schema['~standard']['types']>['output'];

/**
 * Makes a tool whose arguments are described and checked by a schema. Fails with `INVALID_TOOL` if it cannot describe them.
 * @example
 * api.registerTool(defineTool({ name: 'weather', description: 'The forecast.', parameters: z.object({ city: z.string() }), run: ({ city }) => forecast(city) }));
 */
export function defineTool<Schema extends StandardSchema>(
  definition: Omit<Tool<OutputOf<Schema>>, 'parameters'> & {
    parameters: Schema;
    /** What the model is shown, for a schema that cannot be turned into JSON Schema. */
    jsonSchema?: Record<string, unknown>;
  },
): Tool {
  const { parameters: schema, jsonSchema, ...tool } = definition;
  function runChecked(checked: Validation<unknown>, context: ToolContext): ToolOutput | Promise<ToolOutput> {
    if (checked.issues) {
      const issues = checked.issues.map(({ message, path = [] }) => ({
        message,
        path: path.map((step) => (typeof step === 'object' ? step.key : step)),
      }));
      throw new ThreadkeepError('BAD_ARGUMENTS', z.prettifyError({ issues }));
    }
    return definition.run(checked.value, context);
  }
  return {
    ...tool,
    parameters: describeArguments(tool.name, schema, jsonSchema),
    run(args, context) {
      const checked = schema['~standard'].validate(args);
      if (checked instanceof Promise) return checked.then((settled) => runChecked(settled, context));
      return runChecked(checked, context);
    },
  };
}
