import { randomUUID } from 'node:crypto';
import { type Host, parseInput, parseKey, ThreadkeepError, VERSION, z } from '@threadkeep/sdk';
import { isToken } from './access.js';
import { POLICY } from './settings.js';

const PROTOCOL = 3;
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

export function checkConnect(method: string, params: unknown, token: string): void {
  if (method !== 'connect')
    throw new ThreadkeepError('UNAUTHORIZED', 'unauthorized: the first request must be connect, with auth.token');
  const { minProtocol, maxProtocol, auth } = parseInput(connectSchema, params, 'connect params');
  if (minProtocol > PROTOCOL || maxProtocol < PROTOCOL)
    throw new ThreadkeepError('INVALID_REQUEST', `protocol mismatch: this gateway speaks protocol ${PROTOCOL}`);
  if (!isToken(auth?.token, token))
    throw new ThreadkeepError('UNAUTHORIZED', `unauthorized: gateway token ${auth?.token ? 'mismatch' : 'missing'}`);
}

/** The answer to `connect`. */
export async function hello(host: Host, startedAt: number, ownMethods: readonly string[]): Promise<object> {
  // A damaged store must not keep out the client that comes to repair it.
  const { key } = await host.resolve().catch(() => ({ key: 'agent:main:main' }));
  const { agentId: defaultAgentId, rest: mainKey } = parseKey(key);
  const scope = { role: 'operator', scopes: ['operator.admin', 'operator.read', 'operator.write'] };
  return {
    type: 'hello-ok',
    protocol: PROTOCOL,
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
    auth: scope,
    policy: POLICY,
  };
}
