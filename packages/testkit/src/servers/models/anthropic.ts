import { createHash, randomUUID } from 'node:crypto';
import {
  type Block,
  blocksOf,
  checkAnthropic,
  checkBedrock,
  type MessagesBody,
  ofType,
  turnsOf,
} from './anthropic-rules.js';
import { cachedBlock } from './cache.js';
import { demand, event, type EventWriter, type Format, halves, wireMessage } from './format.js';
import type { ModelServerOptions, WireAnswer, WireMessage } from './types.js';

const BINDING_BETA = 'thinking-binding-controls-2026-08-01';

const digest = (text: string): string => createHash('sha256').update(text).digest('hex').slice(0, 16);

/** Cache marks move from call to call, and are no part of the conversation. */
const canonical = (value: unknown): string =>
  JSON.stringify(value, (key, item: unknown) => (key === 'cache_control' ? undefined : item));

/** What stands before a point in a conversation. */
interface Position {
  /** Covers the system prompt, the tools and every earlier block that is not thinking. */
  prefix: string;
  /** Covers the nearest earlier thinking block; empty if there is none. */
  previous: string;
}

/** Visits each thinking block, and returns the position at the end. */
function walk(body: MessagesBody, visit?: (block: Block, at: Position, path: string) => void): Position {
  const hash = createHash('sha256').update(canonical([blocksOf(body.system), body.tools ?? []]));
  let previous = '';
  const here = (): Position => ({ prefix: hash.copy().digest('hex').slice(0, 16), previous });
  for (const [index, { role, content }] of body.messages.entries()) {
    for (const [position, block] of blocksOf(content).entries()) {
      if (block.type === 'thinking') {
        visit?.(block, here(), `messages.${index}.content.${position}`);
        previous = digest(block.signature ?? '');
      } else if (block.type !== 'redacted_thinking') hash.update(role + canonical(block));
    }
  }
  return here();
}

/** The signature of thinking that answers `body`. It holds all that is needed to check it later. */
function signThinking(body: MessagesBody, thinking: string): string {
  const { prefix, previous } = walk(body);
  return [digest(thinking), prefix, previous].join('.');
}

function checkSignatures(body: MessagesBody, dropsUnbound: boolean): void {
  walk(body, ({ thinking = '', signature = '' }, at, path) => {
    const invalid = `${path}: Invalid \`signature\` in \`thinking\` block`;
    const [text, prefix, previous] = signature.split('.');
    demand(text === digest(thinking), invalid);
    // Blocks may go from the front or the back, so only a block with one before it can show a gap.
    const isBound = prefix === at.prefix && (!at.previous || previous === at.previous);
    demand(
      isBound || dropsUnbound,
      `${invalid}. The block is bound to a different conversation. Remove the block, or set \`thinking.block_binding.prefix_mismatch_behavior\` to "drop_block".`,
    );
  });
}

/** `reasonedCalls` holds the ids of the calls that were sent after a thinking block. */
function checkThinking(body: MessagesBody, betas: string, reasonedCalls: ReadonlySet<string>): void {
  const { type = 'disabled', budget_tokens: budget = 0, block_binding: binding } = body.thinking ?? {};
  demand(!binding || betas.includes(BINDING_BETA), 'thinking.block_binding: Extra inputs are not permitted');
  if (type === 'enabled') {
    demand(budget >= 1024, 'thinking.enabled.budget_tokens: Input should be greater than or equal to 1024');
    demand(body.max_tokens > budget, '`max_tokens` must be greater than `thinking.budget_tokens`.');
  }
  const turns = turnsOf(body);
  if (turns.some(({ blocks }) => ofType(blocks, 'thinking').length > 0)) {
    checkSignatures(body, binding?.prefix_mismatch_behavior === 'drop_block');
  }
  const latest = turns.at(-2)?.blocks ?? [];
  const needsThinking = type !== 'disabled' && latest.some(({ id }) => id && reasonedCalls.has(id));
  demand(
    !needsThinking || ofType(latest, 'thinking').length > 0,
    `messages.${turns.length - 2}.content.0.type: Expected \`thinking\` or \`redacted_thinking\`, but found \`${latest[0]?.type}\`. When \`thinking\` is enabled, a final \`assistant\` message must start with a thinking block.`,
  );
}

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
function writer(body: MessagesBody, answer: WireAnswer, reasonedCalls: Set<string>): EventWriter {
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
      const message = { id: `msg_${randomUUID()}`, type: 'message', role: 'assistant', model: body.model, content: [] };
      const events = [named('message_start', { message: { ...message, usage: counts } }), named('ping')];
      if (thinking === undefined) return [...events, ...runCode()];
      hasThought = true;
      return [
        ...events,
        ...open({ type: 'thinking', thinking: '' }),
        delta({ type: 'thinking_delta', thinking }),
        delta({ type: 'signature_delta', signature: signThinking(body, thinking) }),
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

interface StreamEvent {
  index: number;
  message?: { usage?: object };
  content_block?: Record<string, unknown>;
  delta?: Record<string, string>;
  usage?: object;
}

/** The answer to a request that is not streamed. */
function wholeMessage(events: readonly StreamEvent[]): object {
  const pieces = (index: number, field: string): string =>
    events.map((each) => (each.index === index ? (each.delta?.[field] ?? '') : '')).join('');
  const content = events.flatMap(({ index, content_block: block }) => {
    if (block?.type === 'text') return { ...block, text: pieces(index, 'text') };
    if (block?.type === 'thinking')
      return { ...block, thinking: pieces(index, 'thinking'), signature: pieces(index, 'signature') };
    const json = pieces(index, 'partial_json');
    return block ? { ...block, ...(json && { input: JSON.parse(json) as unknown }) } : [];
  });
  const [start, end] = [events[0]?.message, events.findLast(({ usage }) => usage)];
  return { ...start, ...end?.delta, content, usage: { ...start?.usage, ...end?.usage } };
}

/** Anthropic's Messages API, optionally under the rules that Bedrock adds. */
export function anthropicFormat(rules: ModelServerOptions['rules']): Format<MessagesBody> {
  const reasonedCalls = new Set<string>();
  return {
    basePath: '',
    whole: (events) => wholeMessage(events as StreamEvent[]),
    endpoint: /^\/v1\/messages(\?beta=true)?$/,
    keyIn: (headers) => headers['x-api-key'] ?? headers.authorization?.replace(/^Bearer /, ''),
    wrongKey:
      rules === 'bedrock'
        ? { status: 403, message: 'The security token included in the request is invalid.' }
        : { status: 401, message: 'invalid x-api-key' },
    errorBody,
    callId: (serial) => `toolu_${serial}`,
    read: (body) => ({
      model: body.model,
      system: contentOf(blocksOf(body.system)).text,
      messages: body.messages.flatMap(readMessage),
      tools: (body.tools ?? []).map((tool) => tool.name),
      maxTokens: body.max_tokens,
    }),
    check(body, { headers }) {
      if (rules === 'bedrock') checkBedrock(body);
      checkAnthropic(body);
      checkThinking(body, String(headers['anthropic-beta']), reasonedCalls);
    },
    overflow({ promptTokens, maxTokens }, window) {
      if (promptTokens <= window) {
        return `input length and max_tokens exceed context limit: ${promptTokens} + ${maxTokens} > ${window}, decrease input length or max_tokens and try again`;
      }
      return rules === 'bedrock'
        ? 'The model returned the following errors: Input is too long for requested model.'
        : `prompt is too long: ${promptTokens} tokens > ${window} maximum`;
    },
    cacheView({ model, tools = [], system, messages, thinking, output_config: output }) {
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
    writer: (body, answer) => writer(body, answer, reasonedCalls),
  };
}
