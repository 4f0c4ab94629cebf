import { randomUUID } from 'node:crypto';
import { withToolHook } from '@threadkeep/conventions';
import type { Host, Route, Tool, ToolContext } from '@threadkeep/sdk';
import { toolSpan, traced } from '@threadkeep/util';

export const RECALL_TOOLS: readonly string[] = ['recall_search', 'recall_read'];

/** A model searches other chats only if it is told that it can. */
export function describeTool({ name, description }: Tool, recallScope: string | undefined): string {
  const reachesOthers = recallScope !== undefined && name === 'recall_search';
  return reachesOthers ? `${description} It also searches the other chats that share this one's memory.` : description;
}

type ToolRun = Partial<ToolContext> & Pick<Route, 'recallScope'>;

/** Runs one of Threadkeep's tools for a caller's loop. */
export async function runTool(
  host: Host,
  key: string,
  tool: Tool,
  args: Record<string, unknown>,
  { callId = randomUUID(), signal = new AbortController().signal, recallScope }: ToolRun = {},
): Promise<string> {
  const route = { ...(await host.resolve(key)), verbatim: true, recallScope };
  const output = await traced(
    () => toolSpan(tool.name, callId),
    async () => withToolHook(host, tool).run(args, { route, callId, signal }),
  );
  return typeof output === 'string' ? output : JSON.stringify(output);
}
