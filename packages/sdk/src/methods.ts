import { z } from 'zod';
import type { Finding } from './cleanup.js';
import type { Leftover } from './erasure.js';
import { ThreadkeepError } from './errors.js';
import type { Host } from './host.js';
import type { Origin } from './routing.js';

/** Who is calling a method. */
export interface Caller {
  /** Aborts when the caller leaves. */
  signal: AbortSignal;
  /** Sends the caller an event before the result. */
  emit(this: void, event: string, payload: unknown): void;
  /** The version of the gateway's protocol that the caller speaks, if it is a client of the gateway. */
  protocol?: number;
}

/**
 * The methods that plugins call on each other, and what the callers rely on. The compiler holds both the plugin that
 * registers one and `callPlugin` to this. To type a plugin's own, add it here with `declare module 'threadkeep/sdk'`.
 */
export interface Methods {
  'cron.list': () => { jobs: readonly { id: string; agentId?: string }[] };
  'heartbeat.address': () => { to?: Origin };
  'sessions.erase': (params: { key: string }) => { hadSession: boolean; erased: string[]; kept: Leftover[] };
  /** Names that end in `.check` are reserved for `threadkeep doctor`, which calls each and prints its findings. */
  [name: `${string}.check`]: () => { findings: Finding[] };
}

/** What a method returns: what `Methods` declares for its name, or else any JSON value. */
export type MethodResult<Name extends string> = Name extends keyof Methods ? ReturnType<Methods[Name]> : unknown;

/** An operation for the owner. The gateway serves it to holders of its token, and the CLI calls it with or without a gateway. */
export interface Method<Params extends z.ZodType = z.ZodType, Name extends string = string> {
  /** Such as `sessions.list`. */
  name: Name;
  description: string;
  params: Params;
  /** It runs no turn and changes no session, job or setting, so a client with only the scope `operator.read` may call it. */
  readOnly?: boolean;
  /** Returns a JSON value. */
  run(params: z.output<Params>, caller: Caller): MethodResult<Name> | Promise<MethodResult<Name>>;
}

/**
 * Checks the parameters and runs the method. Fails with `INVALID_REQUEST` if either is wrong.
 * @param caller By default one that never leaves, and ignores events.
 */
export async function callMethod(
  methods: ReadonlyMap<string, Method>,
  name: string,
  params: unknown,
  caller: Caller = { signal: new AbortController().signal, emit() {} },
): Promise<unknown> {
  const method = methods.get(name);
  if (!method) throw new ThreadkeepError('INVALID_REQUEST', `unknown method: ${name.slice(0, 100)}`);
  return method.run(parseInput(method.params, params ?? {}, `${name} params`), caller);
}

/**
 * Calls a method that `Methods` declares. Resolves with undefined if no loaded plugin has registered it.
 * @example
 * const jobs = (await callPlugin(api, 'cron.list', {}))?.jobs ?? [];
 */
export async function callPlugin<Name extends keyof Methods>(
  host: Pick<Host, 'registered'>,
  name: Name,
  params: Parameters<Methods[Name]> extends [infer Params] ? Params : Record<string, never>,
  caller?: Caller,
): Promise<MethodResult<Name> | undefined> {
  const methods = host.registered('methods');
  return methods.has(name) ? (callMethod(methods, name, params, caller) as Promise<MethodResult<Name>>) : undefined;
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
