import { cachedBlock, type CacheView } from './cache.js';
import { demand, demandFields } from './format.js';
import { signCall } from './gemini.js';
import { checkSettings, isFromGpt56, openAiCacheView, type OpenAiSettings, reasons } from './openai-models.js';
import type { ModelServerOptions } from './types.js';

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

// Where the servers that speak OpenAI's chat format differ.

type Rules = ModelServerOptions['rules'];

const COMMON_FIELDS = `model messages tools tool_choice parallel_tool_calls stream max_tokens temperature top_p stop n
  frequency_penalty presence_penalty response_format reasoning_effort metadata`;
const OPENAI_FIELDS = `${COMMON_FIELDS} stream_options max_completion_tokens seed store user verbosity service_tier
  safety_identifier logit_bias logprobs prompt_cache_key prompt_cache_retention prompt_cache_options`;

function checkOpenAiItself(body: ChatBody): void {
  const { model, tools, reasoning_effort: effort } = body;
  demandFields(body, OPENAI_FIELDS, (field) => `Unknown parameter: '${field}'.`);
  checkSettings(body, 'reasoning_effort', effort);
  demand(
    !reasons(model) || body.max_tokens === undefined,
    "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
  );
  demand(
    !isFromGpt56(model) || !tools || effort === 'none',
    `Function tools with reasoning_effort are not supported for ${model} in /v1/chat/completions. To use function tools, use /v1/responses or set reasoning_effort to 'none'.`,
  );
}

function checkOpenRouter({ model, messages, reasoning, max_tokens: cap }: ChatBody): void {
  const marks = JSON.stringify(messages).match(/[^\\]"cache_control":/g)?.length ?? 0;
  demand(marks <= 4, `A maximum of 4 blocks with cache_control may be provided. Found ${marks}.`);
  demand(
    (cap ?? Infinity) > (reasoning?.max_tokens ?? 0),
    '`max_tokens` must be greater than `thinking.budget_tokens`.',
  );
  for (const { type, text = '', signature } of messages.flatMap((message) => message.reasoning_details ?? [])) {
    demand(type !== 'reasoning.text' || signature === signCall(text), 'Invalid `signature` in `thinking` block');
  }
  if (!model.includes('gemini-3')) return;
  const turn = messages.slice(messages.findLastIndex(({ role }) => role === 'user'));
  for (const { tool_calls: [call] = [], reasoning_details: details = [] } of turn) {
    if (!call) continue;
    const signature = details.find(({ type, id }) => type === 'reasoning.encrypted' && id === call.id)?.data;
    demand(
      signature,
      'Gemini models require OpenRouter reasoning details to be preserved in each request. Function call is missing a thought_signature in functionCall parts.',
    );
    demand(
      [signCall(call.function.name), 'skip_thought_signature_validator'].includes(signature),
      'Corrupted thought signature.',
    );
  }
}

export function checkDialect(body: ChatBody, rules: Rules): void {
  const { messages, reasoning_effort: effort = 'none' } = body;
  if (rules === 'openai') checkOpenAiItself(body);
  if (rules === 'openrouter') checkOpenRouter(body);
  if (rules === 'mistral') {
    const fields = `${COMMON_FIELDS} stream_options random_seed safe_prompt prompt_cache_key`;
    demandFields(body, fields, (field) => `body.${field}: Extra inputs are not permitted`);
  }
  demand(
    rules !== 'ollama' || ['none', 'low', 'medium', 'high'].includes(effort),
    `invalid reasoning value: '${effort}' (must be "high", "medium", "low", or "none")`,
  );
  demand(
    rules !== 'deepseek' || messages.every((message) => !message.tool_calls || message.reasoning_content),
    'The `reasoning_content` in the thinking mode must be passed back to the API.',
  );
}

/** The pieces of `reasoning_details` that OpenRouter streams. */
export function openRouterDetails(
  model: string,
  thinking: string | undefined,
  call?: { id: string; name: string },
): object[] {
  if (model.includes('gemini-3')) {
    const signed = call && { type: 'reasoning.encrypted', id: call.id, data: signCall(call.name) };
    return signed ? [{ ...signed, format: 'google-gemini-v1', index: 0 }] : [];
  }
  if (!thinking) return [];
  const pieces = [{ text: thinking.slice(0, 2) }, { text: thinking.slice(2) }, { signature: signCall(thinking) }];
  return pieces.map((piece) => ({ type: 'reasoning.text', format: 'anthropic-claude-v1', index: 0, ...piece }));
}

/** A mark counts only on a part of the content. */
function partsOf({ content, tool_calls: calls = [] }: ChatMessage): object[] {
  return [...(typeof content === 'string' ? [{ type: 'text', text: content }] : (content ?? [])), ...calls];
}

export function chatCacheView(body: ChatBody, rules: Rules): CacheView {
  const { model, tools, messages, reasoning } = body;
  if (rules === 'openai') return openAiCacheView(body, messages, body.reasoning_effort);
  if (rules !== 'openrouter' || !/claude|qwen/.test(model)) {
    return { scope: model, blocks: [{ tools }, ...messages].map((block) => cachedBlock(block)) };
  }
  // For a model that takes a budget, OpenRouter makes one from the effort and the cap.
  const followsCap = reasoning?.effort && reasoning.effort !== 'none' && /claude-(3|\w+-4(\.[0-5])?$)/.test(model);
  const settings = [reasoning, followsCap && body.max_tokens];
  const blocks = messages.flatMap((message) =>
    partsOf(message).map((part) => cachedBlock(part, isSystem(message) || [message.role, settings])),
  );
  return { scope: model, needsMarks: true, chargesWrites: true, blocks: [cachedBlock({ tools }), ...blocks] };
}
