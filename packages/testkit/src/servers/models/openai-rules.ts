import { demand } from './format.js';
import type { OpenAiSettings } from './openai-models.js';

export interface ChatMessage {
  role: string;
  content?: string | { type: string; text?: string }[] | null;
  tool_calls?: { id: string; function: { name: string; arguments: string } }[];
  tool_call_id?: string;
  prefix?: boolean;
  reasoning_content?: string;
  reasoning_details?: { type: string; id?: string; data?: string; text?: string; signature?: string }[];
}

export interface ChatBody extends OpenAiSettings {
  reasoning_effort?: string;
  reasoning?: { effort?: string; max_tokens?: number };
  model: string;
  messages: ChatMessage[];
  tools?: { function: { name: string } }[];
  max_tokens?: number;
  max_completion_tokens?: number;
  stream?: boolean;
  stream_options?: { include_usage?: boolean };
}

const LONGEST_CALL_ID = 40;

export const isSystem = ({ role }: ChatMessage): boolean => role === 'system' || role === 'developer';

export function textIn({ content }: ChatMessage): string {
  return Array.isArray(content) ? content.flatMap((part) => part.text ?? []).join('\n') : (content ?? '');
}

/** Every call is answered once, before any other role speaks. */
function checkPairing(messages: ChatMessage[], orphan: (id: string) => string, missing: (ids: string) => string): void {
  let open: string[] = [];
  for (const { role, tool_calls: calls = [], tool_call_id: id = '' } of messages) {
    if (role === 'tool') {
      demand(open.includes(id), orphan(id));
      open = open.filter((other) => other !== id);
    } else {
      demand(open.length === 0, missing(open.join(', ')));
      open = calls.map((call) => call.id);
    }
  }
  demand(open.length === 0, missing(open.join(', ')));
}

export function checkOpenAi({ messages, tools, stream, stream_options }: ChatBody): void {
  demand(stream || !stream_options, "The 'stream_options' parameter is only allowed when 'stream' is enabled.");
  demand(messages.length > 0, "Invalid 'messages': empty array. Expected an array with minimum length 1.");
  demand(tools?.length !== 0, "Invalid 'tools': empty array. Expected an array with minimum length 1.");
  for (const [index, { role, content, tool_calls: calls = [] }] of messages.entries()) {
    for (const [position, { id }] of calls.entries()) {
      demand(
        id.length <= LONGEST_CALL_ID,
        `Invalid 'messages[${index}].tool_calls[${position}].id': string too long. Expected a string with maximum length ${LONGEST_CALL_ID}, but got a string with length ${id.length} instead.`,
      );
    }
    demand(
      role === 'user' || !Array.isArray(content) || content.every((part) => part.type !== 'image_url'),
      `Invalid 'messages[${index}]'. Image URLs are only allowed for messages with role 'user'.`,
    );
  }
  checkPairing(
    messages,
    () => "Invalid parameter: messages with role 'tool' must be a response to a preceeding message with 'tool_calls'.",
    (ids) =>
      `An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'. The following tool_call_ids did not have response messages: ${ids}`,
  );
}

/** Includes the rules of Mistral's older validators and tokenizers, which deployed servers still run. */
export function checkMistral({ messages }: ChatBody): void {
  for (const [index, message] of messages.entries()) {
    const { role, tool_calls: calls = [] } = message;
    const previous = messages[index - 1]?.role;
    const isMisplaced =
      (role === 'system' && (previous === 'assistant' || previous === 'tool')) ||
      (role === 'user' && previous === 'tool');
    demand(!isMisplaced, `Unexpected role '${role}' after role '${previous}'`);
    demand(
      role !== 'assistant' || Boolean(textIn(message)) !== calls.length > 0,
      'Assistant message must have either content or tool_calls, but not both.',
    );
    for (const { id } of calls) {
      demand(/^[a-zA-Z0-9]{9}$/.test(id), `Tool call id was ${id} but must be a-z, A-Z, 0-9, with a length of 9.`);
    }
    demand(new Set(calls.map((call) => call.id)).size === calls.length, 'Duplicate tool call id in assistant message');
  }
  checkPairing(
    messages,
    (id) => `Unexpected tool call id ${id} in tool results`,
    () => 'Not the same number of function calls and responses',
  );
  const last = messages.at(-1);
  demand(
    last?.role === 'user' || last?.role === 'tool' || last?.prefix,
    `Expected last role User or Tool (or Assistant with prefix True) for serving but got ${last?.role}`,
  );
}
