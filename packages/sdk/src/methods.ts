import { z } from 'zod';
import { ThreadkeepError } from './errors.js';

/** Who is calling a method. */
export interface Caller {
  /** Aborts when the caller leaves. */
  signal: AbortSignal;
  /** Sends the caller an event before the result. */
  emit(this: void, event: string, payload: unknown): void;
  /** The version of the gateway's protocol that the caller speaks, if it is a client of the gateway. */
  protocol?: number;
}

/** An operation for the owner. The gateway serves it to holders of its token, and the CLI calls it with or without a gateway. */
export interface Method<Params extends z.ZodType = z.ZodType> {
  /** Such as `sessions.list`. */
  name: string;
  description: string;
  params: Params;
  /** Returns a JSON value. */
  run(params: z.output<Params>, caller: Caller): unknown;
}

/** Checks the parameters and runs the method. Fails with `INVALID_REQUEST` if either is wrong. */
export async function callMethod(
  methods: ReadonlyMap<string, Method>,
  name: string,
  params: unknown,
  caller: Caller,
): Promise<unknown> {
  const method = methods.get(name);
  if (!method) throw new ThreadkeepError('INVALID_REQUEST', `unknown method: ${name.slice(0, 100)}`);
  return method.run(parseInput(method.params, params ?? {}, `${name} params`), caller);
}

/** Parses a caller's input. Fails with `INVALID_REQUEST`, naming each wrong field of `what`. */
export function parseInput<Schema extends z.ZodType>(schema: Schema, input: unknown, what: string): z.output<Schema> {
  const parsed = z.safeParse(schema, input);
  if (parsed.success) return parsed.data;
  const problems = parsed.error.issues
    .slice(0, 5)
    .map(({ path, message }) => [path.join('.'), message.slice(0, 200)].filter(Boolean).join(': '));
  throw new ThreadkeepError('INVALID_REQUEST', `invalid ${what}: ${problems.join('; ')}`);
}
