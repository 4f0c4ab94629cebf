// Runs one tool call, and makes a result of whatever it returns.
import { type Clock, messageOf, type Run, type ToolCall, type ToolResultMessage } from '@threadkeep/sdk';
import { excerpt } from '@threadkeep/transcript';
import { toolSpan, traced, withDeadline } from '@threadkeep/util';

type Result = Pick<ToolResultMessage, 'content' | 'details' | 'isError'>;

const RESULT_FIELDS = ['content', 'details', 'isError', 'role', 'toolCallId', 'toolName', 'timestamp'];

const asText = (text: string, isError: boolean): Result => ({ content: [{ type: 'text', text }], isError });

function isBlock(value: unknown): boolean {
  const { type, text, data, mimeType } = (value ?? {}) as Record<string, unknown>;
  if (type === 'text') return typeof text === 'string';
  return type === 'image' && typeof data === 'string' && typeof mimeType === 'string';
}

/** Data may have a field named `content` too. Only a list of text and image blocks makes the parts of a result. */
function isParts(output: unknown): output is Omit<Result, 'isError'> & { isError?: unknown } {
  if (typeof output !== 'object' || !output || !('content' in output) || !Array.isArray(output.content)) return false;
  if (output.content.length === 0) return Object.keys(output).every((field) => RESULT_FIELDS.includes(field));
  return output.content.every(isBlock);
}

/** Whether `JSON.stringify` would lose what a value holds without a word, as with a map, a generator or a stream. */
function isOpaque(value: unknown): value is object {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  if (prototype === null || Object.getPrototypeOf(prototype) === null) return false;
  const hasHiddenContent = [Map, Set, Promise, Error, Blob, Response].some((type) => value instanceof type);
  return hasHiddenContent || Symbol.asyncIterator in value || Object.keys(value).length === 0;
}

const typeOf = (value: object): string => value.constructor?.name || Object.prototype.toString.call(value).slice(8, -1);

function toJson(output: unknown): string {
  const json: string | undefined = JSON.stringify(output, (_key, value: unknown) => {
    if (isOpaque(value)) throw new Error(`it holds a value of type ${typeOf(value)}`);
    return value;
  });
  if (json === undefined) throw new Error(`it is a ${typeof output}`);
  return json;
}

/** Makes a result that can be stored and sent of whatever a tool returned. */
function toResult(output: unknown): Result {
  if (typeof output === 'string') return asText(output, false);
  if (output === undefined) return asText('The tool ran, and returned nothing.', false);
  try {
    if (!isParts(output)) return asText(toJson(output), false);
    const result = { content: [...output.content], details: output.details, isError: Boolean(output.isError) };
    // Details that cannot be stored would otherwise fail the turn, at its commit.
    JSON.stringify(result.details);
    return result;
  } catch (error) {
    return asText(`The tool ran, but its result cannot be written as JSON: ${messageOf(error)}`, true);
  }
}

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
export async function runTool(call: ToolCall, run: Run, timeoutMs: number, clock: Clock): Promise<ToolResultMessage> {
  const result = await traced(
    // A name that the model has made up could be any text.
    () => toolSpan(run.tools.some(({ name }) => name === call.name) ? call.name : 'unknown', call.id),
    () => attempt(call, run, timeoutMs),
    ({ isError }) => (isError ? { errorType: 'tool_error' } : {}),
  );
  const content = result.content.map((block) =>
    block.type === 'text' ? { ...block, text: excerpt(block.text, MAX_RESULT_CHARS) } : block,
  );
  return { role: 'toolResult', toolCallId: call.id, toolName: call.name, ...result, content, timestamp: clock.now() };
}
