import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { textOf } from '@threadkeep/transcript';
import { onTestFinished } from 'vitest';
import { tempDir } from '../../support/files.js';
import { boot } from '../../support/kernel.js';
import { answer, said, tool } from './protocol.js';

/** The config of a stdio server, and the ids of the processes that it has had. */
export function stdioServer(mode = '', rest = {}) {
  const file = join(tempDir(), 'pids');
  const args = [fileURLToPath(new URL('stdio-server.js', import.meta.url)), file, mode];
  const pids = () => (existsSync(file) ? readFileSync(file, 'utf8').trim().split('\n').map(Number) : []);
  return { config: { command: process.execPath, args, ...rest }, pids };
}

export function isRunning(pid) {
  try {
    process.kill(pid, 0);
    // Where nothing reaps orphans, an ended one stays listed.
    return process.platform !== 'linux' || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}

/** A streamable HTTP server, which refuses a session that it does not know. */
export async function httpServer(given = {}) {
  const state = { tools: [tool('echo')], call: (name, args) => said(JSON.stringify([name, args])), ...given };
  const seen = [];
  const sessions = new Set();
  const server = createServer(async (request, response) => {
    if (request.method !== 'POST') return response.writeHead(405).end();
    const message = await json(request);
    seen.push({ ...message, headers: request.headers });
    if (state.refuse) return response.writeHead(401).end(state.refuse(request));
    const session = request.headers['mcp-session-id'] ?? randomUUID();
    if (message.method === 'initialize') sessions.add(session);
    if (!sessions.has(session)) return response.writeHead(404).end();
    const reply = await answer(message, state);
    response.writeHead(reply ? 200 : 202, { 'content-type': 'application/json', 'mcp-session-id': session });
    response.end(reply && JSON.stringify(reply));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  const calls = () => seen.filter(({ method }) => method === 'tools/call');
  return { config: { url: `http://127.0.0.1:${server.address().port}/mcp` }, state, seen, sessions, calls };
}

/** For a message such as `docs__echo {"a":1}`, the model calls that tool, offered or not, and repeats its result. */
export function caller({ messages }) {
  const last = messages.findLast(({ role }) => role === 'toolResult' || role === 'user' || role === 'tool');
  const text = last.text ?? textOf(last);
  if (last.role !== 'user') return text.slice(0, 2000) || 'no text';
  const [, name, args = '{}'] = /([\w-]+__[\w-]+)(?: (\{.*\}))?/.exec(text) ?? [];
  return name ? { toolCalls: [{ name, arguments: JSON.parse(args) }] } : 'ok';
}

export const mcpNames = (tools) => tools.map(({ name }) => name).filter((name) => name.includes('__'));

export async function bootMcp(servers, { config, ...options } = {}) {
  const app = await boot({ script: caller, config: { mcp: { servers }, ...config }, ...options });
  const lastResult = () => app.requests.at(-1).messages.findLast(({ role }) => role === 'toolResult');
  return {
    ...app,
    offered: () => mcpNames(app.requests.at(-1).tools),
    /** Has the model call a tool, and gives the result as the model sees it. */
    async use(text, message) {
      await app.say(text, message);
      return { ...lastResult(), text: textOf(lastResult()) };
    },
    doctor: async () => (await app.call('mcp.check')).findings.map(({ level, message }) => `${level}: ${message}`),
  };
}
