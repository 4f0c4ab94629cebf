// A small MCP server, written against the protocol and not with its library.
export const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==';

export const tool = (name, inputSchema = { type: 'object' }) => ({ name, description: `Does ${name}`, inputSchema });
export const said = (text) => ({ content: [{ type: 'text', text }] });

const PAGE = 2;

/** Answers one message. `state.tools` is what it lists, and `state.call` runs a tool. */
export async function answer({ id, method, params = {} }, state) {
  if (id === undefined) return undefined;
  const start = Number(params.cursor ?? 0);
  const methods = {
    initialize: () => ({
      protocolVersion: params.protocolVersion,
      capabilities: { tools: { listChanged: true } },
      serverInfo: { name: 'small', version: '1' },
    }),
    ping: () => ({}),
    'tools/list': () => ({
      tools: state.tools.slice(start, start + (state.page ?? PAGE)),
      nextCursor: start + (state.page ?? PAGE) < state.tools.length ? String(start + (state.page ?? PAGE)) : undefined,
    }),
    'tools/call': () => state.call(params.name, params.arguments),
  };
  try {
    return { jsonrpc: '2.0', id, result: await methods[method]() };
  } catch (error) {
    return { jsonrpc: '2.0', id, error: { code: -32603, message: error.message } };
  }
}
