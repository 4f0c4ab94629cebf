// Who may connect, and the first request and answer of a connection.
import { createHash, randomUUID, timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { type Host, parseInput, parseKey, ThreadkeepError, VERSION, z } from '@threadkeep/sdk';
import type { Client } from './clients.js';
import { ProtocolError } from './errors.js';
import { POLICY, type Protocol, PROTOCOLS } from './settings.js';

const digest = (text: string): Buffer => createHash('sha256').update(text).digest();

export function isToken(given: unknown, token: string | undefined): boolean {
  return typeof given === 'string' && token !== undefined && timingSafeEqual(digest(given), digest(token));
}

export const bearerOf = (headers: IncomingHttpHeaders): unknown =>
  /^Bearer (.+)$/i.exec(headers.authorization ?? '')?.[1] ?? headers['x-openclaw-token'] ?? headers['x-api-key'];

/**
 * Programs send no origin. A page must be one that this gateway served under an address, since a name
 * can be pointed at loopback by whoever owns it.
 */
export function isOwnOrigin({ origin, host }: IncomingHttpHeaders, allowed: readonly string[]): boolean {
  if (origin === undefined || allowed.includes(origin)) return true;
  return origin === `http://${host}` && /^(localhost|[\d.]+|\[[\da-f:]+\])(:\d+)?$/i.test(host ?? '');
}

/** What fits in a frame as Base64, with room for the rest of the request. */
const ATTACHMENT_BYTES = ((POLICY.maxPayload - 262_144) * 3) / 4;
const EVENTS = [
  'connect.challenge',
  'chat',
  'agent',
  'sessions.changed',
  'session.message',
  'session.notice',
  'delivery',
  'tick',
  'shutdown',
];

const connectSchema = z.object({
  minProtocol: z.int(),
  maxProtocol: z.int(),
  auth: z.object({ token: z.unknown().optional() }).optional(),
});
const accessSchema = z.object({
  role: z.literal('operator', 'this gateway serves only the role "operator"').optional(),
  scopes: z.array(z.string()).optional(),
});

/** What a connection has agreed on. */
type Terms = Pick<Client, 'protocol' | 'isReadOnly'>;

function highestShared(minProtocol: number, maxProtocol: number): Protocol {
  const shared = PROTOCOLS.findLast((version) => minProtocol <= version && version <= maxProtocol);
  if (shared) return shared;
  throw new ProtocolError(
    'PROTOCOL_MISMATCH',
    `protocol mismatch: this gateway speaks protocols ${PROTOCOLS.join(' and ')}`,
    {
      clientMinProtocol: minProtocol,
      clientMaxProtocol: maxProtocol,
      expectedProtocol: PROTOCOLS.at(-1),
      minimumProbeProtocol: PROTOCOLS[0],
    },
  );
}

export function checkConnect(method: string, params: unknown, token: string): Terms {
  if (method !== 'connect')
    throw new ThreadkeepError('UNAUTHORIZED', 'unauthorized: the first request must be connect, with auth.token');
  const { minProtocol, maxProtocol, auth } = parseInput(connectSchema, params, 'connect params');
  const protocol = highestShared(minProtocol, maxProtocol);
  if (!isToken(auth?.token, token)) {
    const fault = auth?.token ? 'mismatch' : 'missing';
    const code = protocol === 3 ? 'UNAUTHORIZED' : `AUTH_TOKEN_${fault.toUpperCase()}`;
    throw new ThreadkeepError(code, `unauthorized: gateway token ${fault}`);
  }
  if (protocol === 3) return { protocol, isReadOnly: false };
  const { scopes } = parseInput(accessSchema, params, 'connect params');
  return { protocol, isReadOnly: scopes !== undefined && !scopes.some((scope) => /\.(write|admin)$/.test(scope)) };
}

/** The answer to `connect`. */
export async function hello(
  host: Host,
  startedAt: number,
  ownMethods: readonly string[],
  { protocol, isReadOnly }: Terms,
): Promise<object> {
  // A damaged store must not keep out the client that comes to repair it.
  const { key } = await host.resolve().catch(() => ({ key: 'agent:main:main' }));
  const { agentId: defaultAgentId, rest: mainKey } = parseKey(key);
  const scopes = isReadOnly ? ['operator.read'] : ['operator.admin', 'operator.read', 'operator.write'];
  const greeting = {
    type: 'hello-ok',
    protocol,
    server: { version: VERSION, connId: randomUUID() },
    features: { methods: [...host.registered('methods').keys(), ...ownMethods], events: EVENTS },
    snapshot: {
      presence: [],
      health: { ok: true },
      stateVersion: { presence: 0, health: 0 },
      uptimeMs: Date.now() - startedAt,
      sessionDefaults: { defaultAgentId, mainKey, mainSessionKey: key },
      authMode: 'token',
    },
    auth: { role: 'operator', scopes },
    policy: POLICY,
  };
  if (protocol === 3) return greeting;
  return {
    ...greeting,
    features: { ...greeting.features, capabilities: [] },
    auth: { method: 'token', ...greeting.auth },
    policy: { ...POLICY, attachments: { maxBytes: ATTACHMENT_BYTES, maxImageBytes: ATTACHMENT_BYTES } },
  };
}
