import { messageOf, type Run, type ToolCall, type ToolResultMessage } from '@threadkeep/sdk';
import { excerpt } from '@threadkeep/transcript';
import { withDeadline } from '@threadkeep/util';
import { asText, type Result, toResult } from './output.js';

const MAX_RESULT_CHARS = 4_000_000;

async function attempt(
  call: ToolCall,
  { tools, route, sender, metadata, signal }: Run,
  timeoutMs: number,
): Promise<Result> {
  const tool = tools.find(({ name }) => name === call.name);
  if (signal.aborted) return asText('Not run: the turn was cancelled.', true);
  if (!tool) return asText(`There is no tool named "${call.name}".`, true);
  try {
    const output = await withDeadline({ ms: timeoutMs, what: `Tool "${call.name}"`, signal }, (deadline) =>
      tool.run(call.arguments, { route, sender, metadata, callId: call.id, signal: deadline }),
    );
    return toResult(output);
  } catch (error) {
    return asText(signal.aborted ? 'Cancelled while running; it may have had some effect.' : messageOf(error), true);
  }
}

/** Always gives a result, because a call without one makes the history invalid for most APIs. */
export async function runTool(
  call: ToolCall,
  run: Run,
  timeoutMs: number,
): Promise<Omit<ToolResultMessage, 'timestamp'>> {
  const result = await attempt(call, run, timeoutMs);
  const content = result.content.map((block) =>
    block.type === 'text' ? { ...block, text: excerpt(block.text, MAX_RESULT_CHARS) } : block,
  );
  return { role: 'toolResult', toolCallId: call.id, toolName: call.name, ...result, content };
}
