// What a chat completion's body says, in the terms of the `models` slot.
import { type ChatMessage } from '@threadkeep/formats/openai-chat';
import type { ModelInfo, ModelRequest, NativeRequest, Tool, ToolSpec } from '@threadkeep/sdk';
import { fieldsOf, stringOf } from '@threadkeep/util';
import type { ChatBody } from './body.js';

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

/** Several choices cannot be continued as one, and the old `functions` field does not mix with `tools`. */
export const takesAddedTools = (body: ChatBody, registered: ReadonlyMap<string, Tool>): boolean =>
  (body.n ?? 1) === 1 &&
  !body.functions &&
  !fieldsOf(body.tool_choice).function &&
  !toolsOf(body).some(({ name }) => registered.get(name)?.opensEntries);

export function withTools(body: ChatBody, added: readonly ToolSpec[]): ChatBody {
  const tools = added.map((tool) => ({ type: 'function', function: tool }));
  return added.length > 0 ? { ...body, tools: [...(body.tools ?? []), ...tools] } : body;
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

export function thinkingLevelOf({ reasoning_effort: effort }: ChatBody): string | undefined {
  return effort === 'none' ? 'off' : stringOf(effort) || undefined;
}

/** The session's request, with the body's own tools and cap, and the model's whole window. */
export function toRequest(body: ChatBody, model: ModelInfo, prepared: ModelRequest): ModelRequest {
  return { ...prepared, model, tools: toolsOf(body), maxOutputTokens: capOf(body) };
}
