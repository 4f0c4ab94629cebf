// Applies what the caller of `handle` gave for one turn.
import { type Host, type Models, type Route, ThreadkeepError, type Tool, type TurnContext, z } from '@threadkeep/sdk';
import type { Generation } from '../host/generation.js';

const tool = z.looseObject({
  name: z.string().min(1),
  description: z.string(),
  parameters: z.looseObject({ type: z.literal('object') }),
  run: z.custom((run) => typeof run === 'function', 'Expected a function'),
});
// Strict, since a key under a wrong name would have the operator's key billed without a word.
const schema = z.strictObject({
  system: z.string().optional(),
  tools: z.array(tool).optional(),
  credentials: z
    .record(z.string(), z.strictObject({ apiKey: z.string().regex(/^[!-~]+$/, 'Expected a key, without spaces') }))
    .optional(),
  metadata: z.looseObject({}).optional(),
});

export function checkContext(context: TurnContext): void {
  const { error } = schema.safeParse(context);
  if (error) throw new ThreadkeepError('BAD_ARGUMENTS', `The turn's context is malformed. ${z.prettifyError(error)}`);
}

/** Gives a route the models that call with these keys. Only a closure holds the keys, and no copy of the route has it. */
export function withCredentials(route: Route, host: Host, credentials: NonNullable<TurnContext['credentials']>): Route {
  const keys = new Map(Object.entries(credentials).map(([provider, { apiKey }]) => [provider, apiKey]));
  const models: Models = {
    chain: (agentId, row) => host.use('models').chain(agentId, row),
    resolve: (name, row) => host.use('models').resolve(name, row),
    configured: (agentId) => host.use('models').configured(agentId),
    complete: (request, options) =>
      host.use('models').complete(request, { ...options, apiKey: keys.get(request.model.provider) }),
  };
  return Object.defineProperty({ ...route }, 'models', { value: models, enumerable: false });
}

/** The registered tools and the call's own, which take the place of any with their names. */
export function toolsOf(generation: Generation, route: Route, given: readonly Tool[] | undefined): Tool[] {
  const registered = generation.toolsFor(route);
  if (!given) return registered;
  const byName = new Map([...registered, ...given].map((each) => [each.name, each]));
  return [...byName.values()].filter(
    (each) => (each.offeredTo?.(route) ?? true) && generation.allowsTool(each.name, route),
  );
}
