import { agentIdOf, type Host, normalizeAgentId, parseInput, z } from '@threadkeep/sdk';
import { invalidRequest, type JsonObject } from '@threadkeep/util';

const harmless = z.unknown();
const refused = (reason: string): z.ZodType => z.never(reason);

const noPermissionMode = z.null('sessions here have no permission mode, so only null can hold');
const noToolOverrides = z.null('sessions here have no tool overrides, so only null can hold');
const noRevision = refused('sessions here have no lifecycle revision; use expectedSessionId');
const noOrigin = refused('a client cannot send on behalf of a channel; use message.send with "from"');
const noProvenance = refused('a client cannot send as the system; use POST /hooks/agent');

/**
 * By method, the parameters of protocol 4 that have no counterpart here, each with the values that can be left out
 * without harm. Whatever is neither here nor in the method's own schema is refused as unknown.
 */
const WITHOUT_COUNTERPART = new Map(
  Object.entries<Record<string, z.ZodType>>({
    'chat.send': {
      fastMode: harmless,
      fastAutoOnSeconds: harmless,
      mentions: harmless,
      workContext: harmless,
      deliver: z.literal(false, 'the answer goes only to clients, not to the session’s channel'),
      intent: refused('sessions here have no goals; send the text without it'),
      toolBindings: refused('tools cannot be bound to one run; restrict them in the config'),
      expectedSessionRoutingContract: refused('this gateway states no routing contract; name the full session key'),
      expectedPermissionMode: noPermissionMode,
      expectedToolOverrides: noToolOverrides,
      originatingChannel: noOrigin,
      originatingTo: noOrigin,
      originatingAccountId: noOrigin,
      originatingThreadId: noOrigin,
      systemInputProvenance: noProvenance,
      systemProvenanceReceipt: noProvenance,
    },
    'chat.history': {
      inputRunIds: harmless,
      pendingBefore: refused('pendingInputs has one page; inbox.list has all that waits'),
    },
    // A session has no side runs to preserve.
    'chat.abort': { preserveSideRuns: harmless },
    'sessions.send': { mentions: harmless },
    'sessions.steer': { mentions: harmless },
    'sessions.abort': {
      clearQueued: z.literal(true, 'waiting messages are cancelled too; name a runId to cancel one run'),
    },
    'sessions.list': { includeActivitySummary: harmless, includePeople: harmless, ownerFirst: harmless },
    // There are no approvals to be told of.
    'sessions.messages.subscribe': { includeApprovals: harmless },
    'sessions.create': {
      mentions: harmless,
      titleSource: harmless,
      fork: z.literal(true, 'a parentSessionKey is always forked'),
    },
    'cron.list': { agentId: refused('the list has the jobs of every agent') },
    'sessions.patch': {
      expectedLifecycleRevision: noRevision,
      expectedPermissionMode: noPermissionMode,
      expectedToolOverrides: noToolOverrides,
    },
    'sessions.delete': {
      expectedLifecycleRevision: noRevision,
      emitLifecycleHooks: z.literal(true, 'plugins are always told of a deletion'),
      archivedOnly: z.literal(false, 'no session here is archived'),
    },
  }),
);

/** Routing lets a full key win over `agentId`. A client that gives both means that they must agree. */
async function withAgentInKey(host: Host, method: string, params: JsonObject): Promise<JsonObject> {
  const field = 'sessionKey' in params ? 'sessionKey' : 'key';
  const { agentId, [field]: named, ...rest } = params;
  if (typeof agentId !== 'string' || typeof named !== 'string') return params;
  const { key } = await host.resolve(named, agentId);
  if (agentIdOf(key) !== normalizeAgentId(agentId))
    throw invalidRequest(`The session ${key} is not of the agent "${agentId}". Correct agentId or the key.`);
  const { shape = {} } = (host.registered('methods').get(method)?.params ?? {}) as Partial<z.ZodObject>;
  return { ...('agentId' in shape ? params : rest), [field]: key };
}

/** A protocol 4 client's parameters, as the method takes them. Fails with `INVALID_REQUEST` for one that cannot hold. */
export async function adaptParams(host: Host, method: string, given: unknown): Promise<unknown> {
  if (!/^(chat|sessions)\./.test(method) && !WITHOUT_COUNTERPART.has(method)) return given;
  const foreign = WITHOUT_COUNTERPART.get(method) ?? {};
  const params: JsonObject = parseInput(z.looseObject(foreign).partial(), given ?? {}, `${method} params`);
  const own = Object.entries(params).filter(([name]) => !Object.hasOwn(foreign, name));
  return withAgentInKey(host, method, Object.fromEntries(own));
}
