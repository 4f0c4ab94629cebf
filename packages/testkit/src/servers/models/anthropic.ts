import { type Block, blocksOf, type MessagesBody, ofType } from './anthropic-body.js';
import { checkAnthropic, checkBedrock } from './anthropic-rules.js';
import { checkThinking, signThinking } from './anthropic-thinking.js';
import { cachedBlock } from './cache.js';
import { type EventWriter, event, type Format, halves, wireMessage } from './format.js';
import type { ModelServerOptions, WireAnswer, WireMessage, WireRequest } from './types.js';

const STOP_REASONS: Record<string, string> = { stop: 'end_turn', length: 'max_tokens', toolUse: 'tool_use' };
const ERROR_TYPES: Record<number, string> = {
  400: 'invalid_request_error',
  401: 'authentication_error',
  404: 'not_found_error',
  413: 'request_too_large',
  529: 'overloaded_error',
};

function contentOf(blocks: Block[]): Pick<WireMessage, 'text' | 'images'> {
  return { text: blocks.flatMap((block) => block.text ?? []).join('\n'), images: ofType(blocks, 'image').length };
}

function readMessage({ role, content }: MessagesBody['messages'][number]): WireMessage[] {
  const blocks = blocksOf(content);
  const results = ofType(blocks, 'tool_result').map((result) =>
    wireMessage('tool', { toolCallId: result.tool_use_id, ...contentOf(blocksOf(result.content)) }),
  );
  if (results.length > 0 && results.length === blocks.length) return results;
  const toolCalls = ofType(blocks, 'tool_use').map(({ id = '', name = '', input }) => ({ id, name, arguments: input }));
  return [...results, wireMessage(role, { ...contentOf(blocks), toolCalls })];
}

function errorBody(status: number, message: string): object {
  return { type: 'error', error: { type: ERROR_TYPES[status] ?? 'api_error', message } };
}

/** Notes in `reasonedCalls` the id of each call that it sends after thinking. */
function writer(request: WireRequest, answer: WireAnswer, reasonedCalls: Set<string>): EventWriter {
  const named = (type: string, fields: object = {}): string => event({ type, ...fields }, type);
  let index = -1;
  let openType: string | undefined;
  let hasThought = false;
  const close = (): string[] => (openType ? [named('content_block_stop', { index })] : []);
  const delta = (fields: object): string => named('content_block_delta', { index, delta: fields });
  const open = (block: { type: string } & Record<string, unknown>): string[] => {
    const events = [...close(), named('content_block_start', { index: ++index, content_block: block })];
    openType = block.type;
    return events;
  };
  const runCode = (): string[] =>
    (answer.providerTools ?? []).flatMap(({ id, arguments: args, result: stdout }) => {
      const call = args && [
        ...open({ type: 'server_tool_use', id, name: 'code_execution', input: {} }),
        delta({ type: 'input_json_delta', partial_json: JSON.stringify(args) }),
      ];
      const content = { type: 'code_execution_result', stdout, stderr: '', return_code: 0, content: [] };
      const result = stdout === undefined ? [] : open({ type: 'code_execution_tool_result', tool_use_id: id, content });
      return [...(call ?? []), ...result];
    });
  return {
    start(thinking, usage) {
      // The format has no way to leave usage out; proxies that know none send zeros.
      const counts = {
        input_tokens: usage?.input ?? 0,
        cache_read_input_tokens: usage?.cacheRead ?? 0,
        cache_creation_input_tokens: usage?.cacheWrite ?? 0,
        output_tokens: usage ? 1 : 0,
      };
      const message = { id: 'msg_1', type: 'message', role: 'assistant', model: request.model, content: [] };
      const events = [named('message_start', { message: { ...message, usage: counts } }), named('ping')];
      if (thinking === undefined) return [...events, ...runCode()];
      hasThought = true;
      return [
        ...events,
        ...open({ type: 'thinking', thinking: '' }),
        delta({ type: 'thinking_delta', thinking }),
        delta({ type: 'signature_delta', signature: signThinking(request.body as unknown as MessagesBody, thinking) }),
        ...runCode(),
      ];
    },
    keepAlive: named('ping'),
    text: (text) => [
      ...(openType === 'text' ? [] : open({ type: 'text', text: '' })),
      delta({ type: 'text_delta', text }),
    ],
    error: (message) => [event(errorBody(/overloaded/i.test(message) ? 529 : 500, message), 'error')],
    end({ toolCalls, stopReason, usage }) {
      if (hasThought) for (const { id } of toolCalls) reasonedCalls.add(id);
      return [
        ...toolCalls.flatMap(({ id, name, arguments: json, callerId }) => [
          ...open({
            type: 'tool_use',
            id,
            name,
            input: {},
            caller: callerId && { type: 'code_execution_20250825', tool_id: callerId },
          }),
          ...halves(json).map((piece) => delta({ type: 'input_json_delta', partial_json: piece })),
        ]),
        ...close(),
        named('message_delta', {
          delta: { stop_reason: STOP_REASONS[stopReason] ?? (stopReason || null), stop_sequence: null },
          usage: { output_tokens: usage?.output ?? 0 },
        }),
        named('message_stop'),
      ];
    },
  };
}

/** Anthropic's Messages API, optionally under the rules that Bedrock adds. */
export function anthropicFormat(rules: ModelServerOptions['rules']): Format {
  const reasonedCalls = new Set<string>();
  return {
    basePath: '',
    endpoint: /^\/v1\/messages$/,
    keyIn: (headers) => headers['x-api-key'],
    wrongKey:
      rules === 'bedrock'
        ? { status: 403, message: 'The security token included in the request is invalid.' }
        : { status: 401, message: 'invalid x-api-key' },
    errorBody,
    callId: (serial) => `toolu_${serial}`,
    read(json) {
      const body = json as MessagesBody;
      return {
        model: body.model,
        system: contentOf(blocksOf(body.system)).text,
        messages: body.messages.flatMap(readMessage),
        tools: (body.tools ?? []).map((tool) => tool.name),
        maxTokens: body.max_tokens,
      };
    },
    check(request) {
      const body = request.body as unknown as MessagesBody;
      if (rules === 'bedrock') checkBedrock(body);
      checkAnthropic(body);
      checkThinking(body, String(request.headers['anthropic-beta']), reasonedCalls);
    },
    overflow({ promptTokens, maxTokens }, window) {
      if (promptTokens <= window) {
        return `input length and max_tokens exceed context limit: ${promptTokens} + ${maxTokens} > ${window}, decrease input length or max_tokens and try again`;
      }
      return rules === 'bedrock'
        ? 'The model returned the following errors: Input is too long for requested model.'
        : `prompt is too long: ${promptTokens} tokens > ${window} maximum`;
    },
    cacheView(request) {
      const {
        model,
        tools = [],
        system,
        messages,
        thinking,
        output_config: output,
      } = request.body as unknown as MessagesBody;
      // Thinking settings are part of the messages' prefix, though not of the system prompt's.
      const settings = [thinking?.type ?? 'disabled', thinking?.budget_tokens, output?.effort];
      return {
        scope: model,
        needsMarks: true,
        chargesWrites: true,
        blocks: [
          ...[...tools, ...blocksOf(system)].map((block) => cachedBlock(block)),
          ...messages.flatMap(({ role, content }) =>
            blocksOf(content).map((block) => cachedBlock(block, [role, settings])),
          ),
        ],
      };
    },
    writer: (request, answer) => writer(request, answer, reasonedCalls),
  };
}
