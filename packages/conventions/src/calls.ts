// The hooks that every loop runs before it calls a model or a tool.
import { type Host, type PendingModelCall, ThreadkeepError, type Tool, type ToolUse, type Turn } from '@threadkeep/sdk';
import { asStored } from './stored-text.js';

/** Fails with `STOPPED` if a `beforeModelCall` tap ends the call. */
export async function checkNotStopped(host: Pick<Host, 'call'>, call: PendingModelCall): Promise<void> {
  const verdict = await host.call('beforeModelCall', call);
  if (verdict) throw new ThreadkeepError('STOPPED', verdict.stop);
}

/** The tool, with each call passing the `aroundTool` taps. */
export function withToolHook(host: Pick<Host, 'plugins' | 'call'>, tool: Tool, turn?: Turn): Tool {
  return {
    ...tool,
    async run(given, runnerContext) {
      const context = turn ? { ...runnerContext, turn } : runnerContext;
      // A tool may keep its arguments, as in a note or a reminder.
      const stored = await asStored(host, context.route.key, { arguments: given });
      const asked: ToolUse = { name: tool.name, ...stored, run: async (args) => tool.run(args, context) };
      const use = { ...asked, ...(await host.call('aroundTool', asked, context)) };
      if (use.refuse !== undefined) throw new ThreadkeepError('TOOL_REFUSED', `Not run: ${use.refuse}`);
      if (typeof use.hold === 'string')
        throw new ThreadkeepError('TOOL_REFUSED', 'Not run: it needs approval, and nobody can be asked here.');
      context.signal.throwIfAborted();
      return use.run(use.arguments);
    },
  };
}
