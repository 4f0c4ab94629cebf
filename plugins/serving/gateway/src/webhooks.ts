import { randomUUID } from 'node:crypto';
import { checkAddress, replyAddress, resolveAgent } from '@threadkeep/conventions';
import { callPlugin, type Host, type HttpRequest, type HttpRoute, modelName, parseInput, z } from '@threadkeep/sdk';
import { invalidRequest } from '@threadkeep/util';
import type { Settings } from './settings.js';

const agentSchema = z.strictObject({
  // OpenClaw's callers send this, which means nothing here.
  wakeMode: z.unknown().optional(),
  timeoutSeconds: z.number().nonnegative().nullish(),
  message: z.string(),
  name: z.string().max(200).optional(),
  agentId: z.string().optional(),
  sessionKey: z.string().optional(),
  owner: z.boolean().optional(),
  model: z.string().optional(),
  thinking: z.string().max(40).optional(),
  deliver: z.boolean().default(true),
  channel: z.string().optional(),
  to: z.coerce.string().optional(),
  idempotencyKey: z.string().max(256).optional(),
});
const wakeSchema = z.strictObject({
  text: z.string(),
  owner: z.boolean().optional(),
  mode: z.enum(['now', 'next-heartbeat']).default('now'),
});

const idempotencyKeyOf = ({ headers }: HttpRequest): string =>
  headers['idempotency-key']?.toString().slice(0, 256) ?? randomUUID();

/** Another service may choose among the operator's agents and models, but not make up its own. */
async function requireKnown(host: Host, { agentId, model }: { agentId?: string; model?: string }): Promise<void> {
  const defaultAgent = await resolveAgent(host);
  const known = [defaultAgent, ...(await host.use('storage').agents())];
  if (agentId !== undefined && !known.includes(agentId))
    throw invalidRequest('With hooks.token, agentId must name an agent that has sessions.');
  const models = host.use('models');
  if (model === undefined) return;
  if (!models.configured(agentId ?? defaultAgent).includes(modelName(await models.resolve(model))))
    throw invalidRequest('With hooks.token, model must be one that the config names for the agent.');
}

function checkClaim(owner: boolean | undefined, isOwner: boolean): void {
  if (owner && !isOwner) throw invalidRequest('With hooks.token, owner cannot be true.');
}

/** Runs a turn, by default in a session of its own. */
async function agentHook(host: Host, request: HttpRequest): Promise<object> {
  // False for the hooks token, which is given to other services.
  const { isOwner } = request;
  const given = parseInput(agentSchema, request.json(), 'body');
  const { message, name, deliver, channel, to, thinking, timeoutSeconds, ...rest } = given;
  const { idempotencyKey: runId = idempotencyKeyOf(request), wakeMode: _wakeMode, ...address } = rest;
  checkClaim(address.owner, isOwner);
  if (!isOwner && address.sessionKey !== undefined && !address.sessionKey.startsWith('hook:')) {
    throw invalidRequest('With hooks.token, a sessionKey must start with "hook:".');
  }
  if (!isOwner) await requireKnown(host, address);
  const main = await host.use('storage').get((await host.resolve(undefined, address.agentId)).key);
  const replyTo = deliver && channel ? replyAddress(channel, to, main) : undefined;
  if (deliver && channel) checkAddress(host, replyTo);
  const text = name ? `[${name}] ${message}` : message;
  const { sessionKey } = await host.use('inbox').accept({
    ...address,
    id: `hook:${runId}`,
    text,
    system: 'hook',
    thinkingLevel: thinking,
    timeoutSeconds: timeoutSeconds || undefined,
    replyTo,
  });
  return { ok: true, runId, sessionKey };
}

/** Tells the main session something: with a turn now, or with its next one. */
async function wakeHook(host: Host, request: HttpRequest): Promise<object> {
  const { text, mode, owner = false } = parseInput(wakeSchema, request.json(), 'body');
  checkClaim(owner, request.isOwner);
  const event = { id: `wake:${idempotencyKeyOf(request)}`, text, owner, sessionKey: 'main' };
  const inbox = host.use('inbox');
  if (mode === 'now')
    await inbox.accept({ ...event, system: 'hook', replyTo: (await callPlugin(host, 'heartbeat.address', {}))?.to });
  else await inbox.accept({ ...event, system: 'notice' });
  return { ok: true, mode };
}

export function webhookRoutes(host: Host, { enabled, token, maxBodyBytes }: Settings['hooks']): HttpRoute[] {
  return Object.entries(enabled ? { '/hooks/agent': agentHook, '/hooks/wake': wakeHook } : {}).map(([path, run]) => ({
    method: 'POST',
    path,
    token,
    maxBodyBytes,
    handle: (request) => run(host, request),
  }));
}
