import { hashOf } from '@threadkeep/util';
import { event, type EventWriter, type Format, halves, wireMessage } from './format.js';
import {
  type ChatBody,
  chatCacheView,
  type ChatMessage,
  checkDialect,
  checkMistral,
  checkOpenAi,
  isSystem,
  openRouterDetails,
  textIn,
} from './openai-rules.js';
import type { ModelServerOptions, WireAnswer, WireMessage } from './types.js';

const FINISH_REASONS: Record<string, string> = { toolUse: 'tool_calls' };

function readMessage(message: ChatMessage): WireMessage {
  return wireMessage(message.role as WireMessage['role'], {
    text: textIn(message),
    toolCalls: (message.tool_calls ?? []).map(({ id, function: call }) => ({
      id,
      name: call.name,
      arguments: JSON.parse(call.arguments),
    })),
    ...(message.role === 'tool' && { toolCallId: message.tool_call_id }),
    images: Array.isArray(message.content) ? message.content.filter((part) => part.type === 'image_url').length : 0,
  });
}

export function errorBody(status: number, message: string): unknown {
  const overflowCode = message.includes('maximum context length') ? 'context_length_exceeded' : null;
  const code = status === 401 ? 'invalid_api_key' : overflowCode;
  return { error: { message, type: status >= 500 ? 'server_error' : 'invalid_request_error', param: null, code } };
}

function writer(body: ChatBody, answer: WireAnswer, rules: ModelServerOptions['rules']): EventWriter {
  const fingerprint = rules === 'ollama' ? 'fp_ollama' : 'fp_1';
  const thinkingField = rules === 'ollama' || rules === 'openrouter' ? 'reasoning' : 'reasoning_content';
  const envelope = {
    // Answers in one conversation differ in their ids, and two plays of it do not.
    id: `chatcmpl-${hashOf(body.messages).slice(0, 24)}`,
    object: 'chat.completion.chunk',
    created: 1,
    model: body.model,
    system_fingerprint: fingerprint,
  };
  const delta = (fields: object, finishReason: string | null = null): string =>
    event({ ...envelope, choices: [{ index: 0, delta: fields, finish_reason: finishReason }] });
  const { stream, stream_options: streaming } = body;
  const reportsUsage = rules === 'mistral' || !stream || streaming?.include_usage;
  return {
    start: (thinking) => [
      delta({ role: 'assistant', content: '' }),
      ...(thinking ? [delta({ [thinkingField]: thinking })] : []),
    ],
    text: (content) => [delta({ content })],
    error: (message) => [event(errorBody(500, message))],
    end({ toolCalls, stopReason, usage }) {
      const events = toolCalls.flatMap(({ id, name, arguments: json }, index) => [
        delta({ tool_calls: [{ index, id, type: 'function', function: { name, arguments: '' } }] }),
        ...halves(json).map((piece) => delta({ tool_calls: [{ index, function: { arguments: piece } }] })),
      ]);
      const details = rules === 'openrouter' ? openRouterDetails(body.model, answer.thinking, toolCalls[0]) : [];
      events.push(...details.map((detail) => delta({ reasoning_details: [detail] })));
      if (stopReason) events.push(delta({}, FINISH_REASONS[stopReason] ?? stopReason));
      if (usage && reportsUsage) {
        const prompt = usage.input + usage.cacheRead + usage.cacheWrite;
        const counts = {
          prompt_tokens: prompt,
          completion_tokens: usage.output,
          cost: answer.cost,
          total_tokens: prompt + usage.output,
          prompt_tokens_details: { cached_tokens: usage.cacheRead, cache_write_tokens: usage.cacheWrite },
        };
        events.push(event({ ...envelope, choices: [], usage: counts }));
      }
      return [...events, 'data: [DONE]\n\n'];
    },
  };
}

/** OpenAI's chat completions, which Mistral and Ollama also speak. */
export function openAiFormat(rules: ModelServerOptions['rules']): Format<ChatBody> {
  const isMistral = rules === 'mistral';
  return {
    basePath: '/v1',
    whole: (chunks) => wholeCompletion(chunks as CompletionChunk[]),
    endpoint: /^\/v1\/chat\/completions$/,
    keyIn: (headers) => headers.authorization?.replace(/^Bearer /, ''),
    wrongKey: { status: 401, message: isMistral ? 'Unauthorized' : 'Incorrect API key provided.' },
    errorBody: isMistral
      ? (_status, message) => ({ object: 'error', message, type: 'invalid_request_error', param: null, code: null })
      : errorBody,
    callId: (serial) => (isMistral ? `c${String(serial).padStart(8, '0')}` : `call_${serial}`),
    read: (body) => ({
      model: body.model,
      system: body.messages.filter(isSystem).map(textIn).join('\n'),
      messages: body.messages.filter((message) => !isSystem(message)).map(readMessage),
      tools: (body.tools ?? []).map((tool) => tool.function.name),
      maxTokens: body.max_completion_tokens ?? body.max_tokens,
    }),
    check(body) {
      if (isMistral) checkMistral(body);
      checkOpenAi(body);
      checkDialect(body, rules);
    },
    cacheView: (body) => chatCacheView(body, rules),
    overflow: ({ promptTokens, maxTokens = 0 }, window) =>
      isMistral
        ? `Prompt contains ${promptTokens} tokens and 0 draft tokens, too large for model with ${window} maximum context length`
        : `This model's maximum context length is ${window} tokens. However, you requested ${promptTokens + maxTokens} tokens (${promptTokens} in the messages, ${maxTokens} in the completion). Please reduce the length of the messages or completion.`,
    writer: (body, answer) => writer(body, answer, rules),
  };
}

interface CallDelta {
  index: number;
  id?: string;
  function: { name?: string; arguments: string };
}

interface CompletionChunk {
  choices?: { delta: { tool_calls?: CallDelta[] } & Record<string, unknown>; finish_reason: string | null }[];
  usage?: unknown;
}

/** The chat completion that these chunks add up to. */
function wholeCompletion(chunks: readonly CompletionChunk[]): object {
  const choices = chunks.flatMap((chunk) => chunk.choices ?? []);
  const texts: Record<string, string> = {};
  const calls: { id?: string; type: 'function'; function: CallDelta['function'] }[] = [];
  for (const { tool_calls: callDeltas = [], ...fields } of choices.map(({ delta }) => delta)) {
    for (const [name, piece] of Object.entries(fields))
      if (typeof piece === 'string') texts[name] = (texts[name] ?? '') + piece;
    for (const { index, id, function: called } of callDeltas) {
      calls[index] ??= { id, type: 'function', function: { name: called.name, arguments: '' } };
      calls[index].function.arguments += called.arguments;
    }
  }
  const message = calls.length > 0 ? { ...texts, content: texts.content || null, tool_calls: calls } : texts;
  const choice = { index: 0, message, finish_reason: choices.at(-1)?.finish_reason };
  return { ...chunks[0], object: 'chat.completion', choices: [choice], usage: chunks.at(-1)?.usage };
}
