import { randomUUID } from 'node:crypto';
import { withToolHook } from '@threadkeep/conventions';
import type { Host, Tool, ToolContext } from '@threadkeep/sdk';
import { toolSpan, traced } from '@threadkeep/util';

export const RECALL_TOOLS: readonly string[] = ['recall_search', 'recall_read'];

/** Runs one of Threadkeep's tools for a caller's loop. */
export async function runTool(
  host: Host,
  key: string,
  tool: Tool,
  args: Record<string, unknown>,
  { callId = randomUUID(), signal = new AbortController().signal }: Partial<ToolContext> = {},
): Promise<string> {
  const route = { ...(await host.resolve(key)), verbatim: true };
  const output = await traced(
    () => toolSpan(tool.name, callId),
    async () => withToolHook(host, tool).run(args, { route, callId, signal }),
  );
  return typeof output === 'string' ? output : JSON.stringify(output);
}
