import { randomUUID } from 'node:crypto';
import type { Host, LoopSession, Tool, ToolContext } from '@threadkeep/sdk';
import { branchTo } from '@threadkeep/transcript';
import { untilAborted } from '@threadkeep/util';
import { asideCall, erasedCall } from './aside.js';
import { LoopCall } from './call.js';
import type { Erasures, Pin } from './erasures.js';
import { readHistory } from './items.js';
import type { Lessons } from './lessons.js';
import { keyOf, RECALL_TOOLS } from './names.js';
import { storeFull, storeNew } from './recognise.js';
import { toNative } from './stored.js';
import type { Trees } from './tree.js';

/** What all sessions share. */
export interface Parts {
  host: Host;
  trees: Trees;
  lessons: Lessons;
  erasures: Erasures;
}

/** @param pin Binds the session to one conversation. */
export function createSession(parts: Parts, name: string, pin?: Pin): LoopSession {
  const { host, erasures } = parts;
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
      if (plan.isAside) return asideCall(parts, key, plan, pin ?? erasures.pin(key));
      const call = new LoopCall(parts, key, plan, pin);
      await (signal ? untilAborted(call.prepare(), signal) : call.prepare());
      return call.isErased ? erasedCall(parts, key, plan, call.pin) : call;
    },
    async store(format, messages, history) {
      const engine = host.engine(key, { verbatim: true });
      const { items } = readHistory(format, messages);
      const bound = pin ?? erasures.pin(key);
      await engine.batch(async (session) => {
        if (
          bound.isErased(session) ||
          (await erasures.continuesErased(
            session,
            items.map(({ message }) => message),
          ))
        )
          return;
        const store = history === 'new' ? storeNew : storeFull;
        await store({ ...parts, engine, session, format }, items);
        bound.bind(session);
      });
    },
    read: (format) =>
      host.hold(key, async (session) => {
        const leafId = pin?.isErased(session) ? undefined : session.branch.at(-1)?.id;
        const entries = leafId ? await branchTo(host.use('storage').scan({ key }), leafId) : [];
        const messages = entries.flatMap((entry) => (entry.type === 'message' ? toNative(format, entry.message) : []));
        return format.join?.(messages) ?? messages;
      }),
    pin() {
      const own = erasures.pin(key);
      const isErased = async (): Promise<boolean> => own.isErased({ row: await host.use('storage').get(key) });
      return { ...createSession(parts, name, own), isErased };
    },

    recallTools: () =>
      RECALL_TOOLS.flatMap((toolName) => host.registered('tools').get(toolName) ?? []).map((tool) => ({
        name: tool.name,
        description: tool.description,
        parameters: tool.parameters,
        run: (args, call) => runTool(tool, args, call),
      })),
  };
}
