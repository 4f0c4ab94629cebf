// What a chat completion's body says, in the terms of the `models` slot.
import { fieldsOf } from '@threadkeep/formats';
import { chatFormat, type ChatMessage, isWritten, stringOf } from '@threadkeep/formats/openai-chat';
import type { ModelInfo, ModelRequest, NativeRequest, Snapshot, ToolSpec } from '@threadkeep/sdk';
import { hashOf } from '@threadkeep/util';
import type { ChatBody } from './body.js';
import { asStored } from './stored.js';

/** They would bend a summary into the shape of the client's own answers, or multiply its price. */
const ANSWER_FIELDS = new Set([
  'response_format',
  'stop',
  'n',
  'prediction',
  'modalities',
  'audio',
  'grammar',
  'json_schema',
  'structured_outputs',
  'guided_json',
  'guided_choice',
  'guided_regex',
  'guided_grammar',
  'web_search_options',
]);
const MANY_TOOLS = 16;
const TOOL_FIELDS = new Set(['tools', 'tool_choice', 'parallel_tool_calls', 'functions', 'function_call']);

function toolsOf({ tools, functions }: ChatBody): ToolSpec[] {
  return [...(tools ?? []), ...(functions ?? [])].map((tool) => {
    const {
      name,
      description,
      parameters = { type: 'object', properties: {} },
    } = fieldsOf(tool.function ?? tool.custom ?? tool);
    return { name: stringOf(name), description: stringOf(description), parameters: fieldsOf(parameters) };
  });
}

/** The tokenizer remembers only a few texts, so a long list of tools is counted as one. */
export function countedTools(body: ChatBody): ToolSpec[] {
  const tools = toolsOf(body);
  return tools.length > MANY_TOOLS ? [{ name: 'tools', description: '', parameters: { tools } }] : tools;
}

export function capOf(body: ChatBody): number | undefined {
  const cap = body.max_completion_tokens ?? body.max_tokens;
  return typeof cap === 'number' && cap >= 1 ? Math.floor(cap) : undefined;
}

/** The client's own settings, with which a request for a summary is read from the provider's cache. */
export function housekeepingBody(
  given: ChatBody,
  { messages, extendsLast, maxOutputTokens }: NativeRequest<ChatMessage>,
): ChatBody {
  const isKept = (name: string): boolean => !ANSWER_FIELDS.has(name) && (extendsLast || !TOOL_FIELDS.has(name));
  const body = { ...Object.fromEntries(Object.entries(given).filter(([name]) => isKept(name))), messages } as ChatBody;
  for (const name of ['tool_choice', 'function_call']) if (body[name] && body[name] !== 'none') body[name] = 'auto';
  // A provider would run its own tools, such as a web search, without our seeing it.
  if (body.tools?.some((tool) => !tool.function && !tool.custom)) body.tool_choice = 'none';
  for (const name of ['max_tokens', 'max_completion_tokens']) if (name in body) body[name] = maxOutputTokens;
  return body;
}

export function toRequest(body: ChatBody, model: ModelInfo, session: Snapshot): ModelRequest {
  const items = chatFormat.read(body.messages);
  const spoken = items.flatMap(({ message, native }) => (message ? { message, native } : []));
  const stored = asStored(
    spoken.map(({ message }) => message),
    session,
  );
  const effort = stringOf(body.reasoning_effort);
  return {
    model,
    system: items.flatMap(({ system }) => system ?? []).join('\n\n'),
    // What the session wrote is as it wants it, perhaps without its reasoning.
    messages: spoken.map(({ message, native }, index) =>
      native.some(isWritten) ? message : (stored[index] ?? message),
    ),
    tools: toolsOf(body),
    maxOutputTokens: capOf(body),
    thinkingLevel: effort === 'none' ? 'off' : effort || undefined,
    cache: session.row && { key: hashOf(session.row.sessionId) },
  };
}
