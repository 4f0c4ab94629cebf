import { isDeepStrictEqual } from 'node:util';
import type { Exchange, Message, ModelRequest, RequestContext, Tap, TapOptions } from '@threadkeep/sdk';
import { hashOf, mapLeaves } from '@threadkeep/util';
import { matchMessages, noteChanged, onlyAdds, sourceOf } from './changed.js';
import { removalKey, type Removals, removalsEntry, removalsIn } from './screen.js';

type PrepareTap = Tap<'prepareContext'>;

const MAX_REMEMBERED = 50_000;

/** A deep copy, which a tap may change in place. Unlike `structuredClone` it shares strings, so an image costs nothing to copy. */
export const copyMessage = (message: Message): Message =>
  ('content' in message ? { ...message, content: mapLeaves(message.content) } : { ...message }) as Message;

/**
 * Runs a tap on copies of the messages, so that a change made in place never reaches the history. A message that
 * comes back unchanged is the given object again, which keeps its count, its usage and the form that a caller gave it.
 */
async function runOnCopies(tap: PrepareTap, request: ModelRequest, context: RequestContext): Promise<ModelRequest> {
  const given = { ...request, messages: request.messages.map(copyMessage) };
  const result = (await tap(given, context)) as Partial<ModelRequest> | undefined;
  const prepared = Array.isArray(result?.messages) ? (result as ModelRequest) : given;
  const matches = matchMessages(request.messages, prepared.messages);
  const messages = prepared.messages.map((message) => {
    const source = matches.get(message);
    if (!source) return message;
    // What a tap adds to a message, such as retrieved text, must not be summarised or recalled as its writer's words.
    if (isDeepStrictEqual(source, message) || (context.isScreening && onlyAdds(source, message))) return source;
    noteChanged(message, source);
    return message;
  });
  return { ...prepared, messages };
}

/** What is left of each of the given messages; undefined if nothing is. */
function leftBy(prepared: ModelRequest): (given: Message) => Message | undefined {
  const bySource = new Map(prepared.messages.map((message) => [sourceOf(message), message]));
  return (given) => bySource.get(sourceOf(given));
}

/** Guards a `prepareContext` tap that is not bundled, and records what it removes only within a request. */
export function guardRequestTap(tap: PrepareTap, { requestsOnly }: TapOptions = {}): PrepareTap {
  /** Hashes of the removals that the tap makes again when a message is screened. They need no record. */
  const repeatable = new Set<string>();

  async function recordRemovals(
    request: ModelRequest,
    prepared: ModelRequest,
    { route, session }: Exchange,
  ): Promise<void> {
    const left = leftBy(prepared);
    const removalOf = (given: Message): [string, Message | null] => [removalKey(sourceOf(given)), left(given) ?? null];
    const changed = request.messages.filter((given) => left(given) !== given);
    if (changed.length === 0) return;
    const recorded = new Set(session.branch.flatMap(removalsIn).map((removal) => hashOf(removal)));
    const cut = changed.filter((given) => {
      const [hash, message] = [hashOf(removalOf(given)), left(given)];
      return !repeatable.has(hash) && !recorded.has(hash) && !(message && onlyAdds(given, message));
    });
    if (cut.length === 0) return;
    const screened = leftBy(
      await runOnCopies(tap, { ...request, messages: cut }, { route, session, isScreening: true }),
    );
    const removals: Removals = new Map();
    if (repeatable.size > MAX_REMEMBERED) repeatable.clear();
    for (const given of cut) {
      if (isDeepStrictEqual(screened(given), left(given))) repeatable.add(hashOf(removalOf(given)));
      else removals.set(...removalOf(given));
    }
    if (removals.size > 0) await session.commit({ append: [removalsEntry(removals)] });
  }

  return async (request, context) => {
    if (requestsOnly && context.isScreening) return undefined;
    const prepared = await runOnCopies(tap, request, context);
    if (context.exchange && !requestsOnly) await recordRemovals(request, prepared, context.exchange);
    return prepared;
  };
}
