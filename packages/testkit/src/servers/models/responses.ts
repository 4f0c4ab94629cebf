import { type EventWriter, event, type Format, halves, wireMessage } from './format.js';
import { openAiCacheView } from './openai-models.js';
import { errorBody } from './openai.js';
import { checkResponses, type Item, type ResponsesBody, seal } from './responses-rules.js';
import type { WireAnswer, WireMessage, WireRequest } from './types.js';

const isSystem = ({ role }: Item): boolean => role === 'system' || role === 'developer';

function contentOf(content: Item['content'] = []): Pick<WireMessage, 'text' | 'images'> {
  if (typeof content === 'string') return { text: content, images: 0 };
  const text = content.flatMap((part) => part.text ?? []).join('\n');
  return { text, images: content.filter((part) => part.type === 'input_image').length };
}

function readItems(items: Item[]): WireMessage[] {
  const messages: WireMessage[] = [];
  for (const { type, role, content, output, call_id: id = '', name = '', arguments: json = '' } of items) {
    if (role) messages.push(wireMessage(role as WireMessage['role'], contentOf(content)));
    if (type === 'function_call_output') messages.push(wireMessage('tool', { toolCallId: id, ...contentOf(output) }));
    if (type !== 'function_call') continue;
    if (messages.at(-1)?.role !== 'assistant') messages.push(wireMessage('assistant', {}));
    messages.at(-1)?.toolCalls.push({ id, name, arguments: JSON.parse(json) });
  }
  return messages;
}

function writer(
  { model, body }: WireRequest,
  { commentary, providerTools = [] }: WireAnswer,
  serial: number,
): EventWriter {
  let sequence = 0;
  let index = -1;
  let message: { id: string } | undefined;
  let said = '';
  const output: object[] = [];
  const response = { id: `resp_${serial}`, object: 'response', created_at: 1, model };
  const named = (type: string, fields: object): string => event({ type, sequence_number: sequence++, ...fields }, type);
  const nextId = (prefix: string): string => `${prefix}_${serial}_${index + 1}`;
  const added = (item: object): string => named('response.output_item.added', { output_index: ++index, item });
  function done(item: object): string {
    output.push(item);
    return named('response.output_item.done', { output_index: index, item });
  }
  const about = (id: string, type: string, fields: object): string =>
    named(`response.${type}`, { item_id: id, output_index: index, ...fields });

  function say(delta: string, phase?: string): string[] {
    const isNew = !message;
    const item = message ?? { id: nextId('msg'), type: 'message', role: 'assistant', phase };
    message = item;
    said = isNew ? delta : said + delta;
    return [...(isNew ? [added(item)] : []), about(item.id, 'output_text.delta', { content_index: 0, delta })];
  }
  function closeMessage(): string[] {
    const events = message
      ? [done({ ...message, status: 'completed', content: [{ type: 'output_text', text: said, annotations: [] }] })]
      : [];
    message = undefined;
    return events;
  }
  function think(delta: string): string[] {
    const item = { id: nextId('rs'), type: 'reasoning' };
    const isWanted = (body as Partial<ResponsesBody>).include?.includes('reasoning.encrypted_content');
    return [
      added(item),
      about(item.id, 'reasoning_summary_part.added', { summary_index: 0 }),
      about(item.id, 'reasoning_summary_text.delta', { summary_index: 0, delta }),
      about(item.id, 'reasoning_summary_part.done', { summary_index: 0 }),
      done({
        ...item,
        summary: [{ type: 'summary_text', text: delta }],
        encrypted_content: isWanted ? seal(model, item.id) : null,
      }),
    ];
  }
  function runHosted({ id, arguments: args = {}, result }: (typeof providerTools)[number]): string[] {
    const item = { id, type: 'mcp_call', server_label: 'code', name: 'run', arguments: JSON.stringify(args) };
    return result === undefined ? [] : [added(item), done({ ...item, output: result, status: 'completed' })];
  }

  return {
    start: (thinking) => [
      named('response.created', { response }),
      ...(thinking ? think(thinking) : []),
      ...providerTools.flatMap(runHosted),
      ...(commentary ? [...say(commentary, 'commentary'), ...closeMessage()] : []),
    ],
    text: (text) => say(text, commentary && 'final_answer'),
    error: (text) => [named('response.failed', { response: { error: { code: 'server_error', message: text } } })],
    end({ toolCalls, stopReason, usage }) {
      const events = closeMessage();
      for (const { id, name, arguments: json } of toolCalls) {
        const item = { id: nextId('fc'), type: 'function_call', call_id: id, name };
        events.push(
          added({ ...item, arguments: '' }),
          ...halves(json).map((delta) => about(item.id, 'function_call_arguments.delta', { delta })),
          done({ ...item, arguments: json, status: stopReason === 'length' ? 'incomplete' : 'completed' }),
        );
      }
      const counts = usage && {
        input_tokens: usage.input + usage.cacheRead + usage.cacheWrite,
        input_tokens_details: { cached_tokens: usage.cacheRead, cache_write_tokens: usage.cacheWrite },
        output_tokens: usage.output,
      };
      if (['stop', 'toolUse', ''].includes(stopReason)) {
        return [
          ...events,
          named('response.completed', { response: { ...response, status: 'completed', output, usage: counts } }),
        ];
      }
      const reason = stopReason === 'length' ? 'max_output_tokens' : stopReason;
      return [
        ...events,
        named('response.incomplete', {
          response: { ...response, status: 'incomplete', output, usage: counts, incomplete_details: { reason } },
        }),
      ];
    },
  };
}

/** OpenAI's Responses API, for a client that has it store nothing. */
export function responsesFormat(): Format {
  let responses = 0;
  return {
    basePath: '/v1',
    whole: (events) => (events.at(-1) as { response?: unknown }).response,
    endpoint: /^\/v1\/responses$/,
    keyIn: (headers) => headers.authorization?.replace(/^Bearer /, ''),
    wrongKey: { status: 401, message: 'Incorrect API key provided.' },
    errorBody,
    callId: (serial) => `call_${serial}`,
    read(json) {
      const { model, instructions = [], input, tools = [], max_output_tokens: maxTokens } = json as ResponsesBody;
      const system = [instructions, ...input.filter(isSystem).map((item) => contentOf(item.content).text)];
      return {
        model,
        system: system.flat().join('\n'),
        messages: readItems(input.filter((item) => !isSystem(item))),
        tools: tools.map((tool) => tool.name),
        maxTokens,
      };
    },
    check: ({ body }) => checkResponses(body as unknown as ResponsesBody),
    overflow: () => 'Your input exceeds the context window of this model. Please adjust your input and try again.',
    cacheView(request) {
      const body = request.body as unknown as ResponsesBody;
      return openAiCacheView(body, [{ instructions: body.instructions }, ...body.input], body.reasoning?.effort);
    },
    writer: (request, answer) => writer(request, answer, ++responses),
  };
}
