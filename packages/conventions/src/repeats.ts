// What a model is told when a request is tried again after other messages, and how its calls are kept from running twice.
import { isDeepStrictEqual } from 'node:util';
import {
  CUSTOM_MESSAGES,
  type Entry,
  type EntryDraft,
  type Message,
  type Tool,
  type ToolCall,
  type ToolResultMessage,
  type UserMessage,
} from '@threadkeep/sdk';
import { excerpt, textOf, toModelMessage, toolCalls } from '@threadkeep/transcript';

const QUOTED_CHARS = 500;
const UNKNOWN_RESULT = 'It was interrupted, and may or may not have taken effect.';

/** A tool call of an earlier attempt. One that was interrupted has no result. */
export interface FinishedCall {
  call: ToolCall;
  result?: ToolResultMessage;
}

/** Whether an earlier attempt has shown the request again. */
export const wasRepeated = (entries: readonly Entry[]): boolean =>
  entries.some((entry) => entry.type === 'custom_message' && entry.customType === CUSTOM_MESSAGES.repeat);

/** The tool calls in these messages, each with its result. */
export function finishedCalls(messages: readonly Message[]): FinishedCall[] {
  const results = messages.filter((message) => message.role === 'toolResult');
  return messages
    .flatMap(toolCalls)
    .map((call) => ({ call, result: results.find(({ toolCallId }) => toolCallId === call.id) }));
}

function describe({ call, result }: FinishedCall): string {
  const outcome = result ? excerpt(textOf(result), QUOTED_CHARS) : UNKNOWN_RESULT;
  return `- ${call.name} ${excerpt(JSON.stringify(call.arguments), QUOTED_CHARS)}: ${JSON.stringify(outcome)}`;
}

/** Shows the model a stored request again, once other messages or a reset have come between it and its answer. Chats hide it. */
export function repeatedRequest(request: readonly Message[], calls: readonly FinishedCall[]): EntryDraft {
  const blocks = request.flatMap((part) => {
    const { content } = toModelMessage(part) as UserMessage;
    return typeof content === 'string' ? [{ type: 'text' as const, text: content }] : content;
  });
  const lines = ['System notice: you have already made these calls for the request below.', ...calls.map(describe)];
  const notice = calls.length > 0 ? [{ type: 'text' as const, text: lines.join('\n') }] : [];
  return {
    type: 'custom_message',
    customType: CUSTOM_MESSAGES.repeat,
    content: [...notice, ...blocks],
    display: false,
  };
}

/** A model that sees a request again may make a call again. It gets the first result, and the tool does not run. */
export function withoutRepeats(tool: Tool, calls: readonly FinishedCall[]): Tool {
  const own = calls.filter(({ call }) => call.name === tool.name);
  if (own.length === 0) return tool;
  return {
    ...tool,
    run(args, context) {
      const earlier = own.find(({ call }) => isDeepStrictEqual(call.arguments, args));
      return earlier ? (earlier.result ?? UNKNOWN_RESULT) : tool.run(args, context);
    },
  };
}
