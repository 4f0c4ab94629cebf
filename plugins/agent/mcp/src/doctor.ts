import type { Finding, Host, Route } from '@threadkeep/sdk';
import { inTime } from '@threadkeep/util';
import type { Server } from './server.js';

/** Less than `doctor` gives a plugin, so that one slow server does not hide the others. */
const CHECK_MS = 20_000;

export const finding = (level: Finding['level'], name: string, state: string): Finding => ({
  level,
  message: `MCP server "${name}" ${state}`,
});

/** @param routes The main sessions that may use the server. */
export async function examine(host: Host, server: Server, routes: readonly Route[]): Promise<Finding[]> {
  const { supervisor, definition } = server;
  const { name, settings } = definition;
  if (routes.length === 0) return [finding('info', name, 'is not started, since no agent may use its tools.')];

  const answered = supervisor.connect().then((connection) => connection.check());
  const [outcome] = await Promise.allSettled([inTime({ ms: CHECK_MS, what: 'The check' }, answered)]);
  if (supervisor.failure) return [finding('error', name, `is down: ${supervisor.failure}`)];
  if (outcome.status === 'rejected') return [finding('error', name, `did not answer within ${CHECK_MS / 1000} s.`)];

  const tools = server.tools();
  const offered = new Set(routes.flatMap((route) => host.toolsFor(route)));
  const count = tools.filter((tool) => offered.has(tool)).length;
  const audience = settings.offerTo === 'owner' ? 'the owner' : 'everyone';
  const findings = [finding('info', name, `is up, and offers ${audience} ${count} of its ${tools.length} tools.`)];
  if (server.leftOut.length > 0)
    findings.push(finding('warning', name, `has tools that cannot be offered: ${server.leftOut.join(', ')}.`));
  return findings;
}
