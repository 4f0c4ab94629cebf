import { randomUUID } from 'node:crypto';
import type { Host, LoopSession, Tool, ToolContext } from '@threadkeep/sdk';
import { branchTo } from '@threadkeep/transcript';
import { untilAborted } from '@threadkeep/util';
import { LoopCall } from './call.js';
import { readHistory } from './items.js';
import type { Lessons } from './lessons.js';
import { keyOf } from './names.js';
import { storeFull, storeNew } from './recognise.js';
import { toNative } from './stored.js';
import type { Trees } from './tree.js';

const RECALL_TOOLS = ['recall_search', 'recall_read'];

/** What all sessions share. */
export interface Parts {
  host: Host;
  trees: Trees;
  lessons: Lessons;
}

export function createSession(parts: Parts, name: string): LoopSession {
  const { host } = parts;
  const key = keyOf(name);

  async function runTool(
    tool: Tool,
    args: Record<string, unknown>,
    { callId = randomUUID(), signal = new AbortController().signal }: Partial<ToolContext> = {},
  ): Promise<string> {
    const route = { ...(await host.resolve(key)), verbatim: true };
    const output = await tool.run(args, { route, callId, signal });
    return typeof output === 'string' ? output : JSON.stringify(output);
  }

  return {
    name,
    key,
    async begin(plan) {
      const { signal } = plan;
      signal?.throwIfAborted();
      const call = new LoopCall(parts, key, plan);
      await (signal ? untilAborted(call.prepare(), signal) : call.prepare());
      return call;
    },
    async store(format, messages, history) {
      const engine = host.engine(key, { verbatim: true });
      const { items } = readHistory(format, messages);
      await engine.batch(async (session) => {
        const store = history === 'new' ? storeNew : storeFull;
        await store({ ...parts, engine, session, format }, items);
      });
    },
    read: (format) =>
      host.hold(key, async ({ branch }) => {
        const leafId = branch.at(-1)?.id;
        const entries = leafId ? await branchTo(host.use('storage').scan({ key }), leafId) : [];
        const messages = entries.flatMap((entry) => (entry.type === 'message' ? toNative(format, entry.message) : []));
        return format.join?.(messages) ?? messages;
      }),
    recallTools: () =>
      RECALL_TOOLS.flatMap((toolName) => host.registered('tools').get(toolName) ?? []).map((tool) => ({
        name: tool.name,
        description: tool.description,
        parameters: tool.parameters,
        run: (args, call) => runTool(tool, args, call),
      })),
  };
}
