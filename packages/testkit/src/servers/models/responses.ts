import { demand, demandFields, event, type EventWriter, type Format, halves, wireMessage } from './format.js';
import { checkSettings, isFromGpt56, openAiCacheView, type OpenAiSettings } from './openai-models.js';
import { errorBody } from './openai.js';
import type { WireAnswer, WireMessage } from './types.js';

interface Part {
  type: string;
  text?: string;
  prompt_cache_breakpoint?: unknown;
}

/** The fields of every kind of input item. */
interface Item {
  type?: string;
  id?: string;
  role?: string;
  phase?: string;
  content?: string | Part[];
  call_id?: string;
  name?: string;
  arguments?: string;
  output?: string | Part[];
  summary?: unknown;
  encrypted_content?: string;
}

interface ResponsesBody extends OpenAiSettings {
  input: Item[];
  instructions?: string;
  tools?: { type: string; name: string }[];
  max_output_tokens?: number;
  reasoning?: { effort?: string };
  include?: string[];
  store?: boolean;
  stream?: boolean;
}

const FIELDS = `model input instructions tools tool_choice parallel_tool_calls stream stream_options store include
  max_output_tokens reasoning temperature top_p top_logprobs text truncation metadata user safety_identifier service_tier
  prompt_cache_key prompt_cache_options prompt_cache_retention background context_management moderation prompt`;

/** The encrypted content of a reasoning item, which only the model that made it can read. */
const seal = (model: string, id: string): string => Buffer.from(`${model} ${id}`).toString('base64');

function checkMessage({ role, phase, content = [] }: Item, path: string, model: string): void {
  demand(['user', 'assistant', 'system', 'developer'].includes(role ?? ''), `Invalid value for '${path}.role'.`);
  demand(!phase || role === 'assistant', `Unknown parameter: '${path}.phase'.`);
  demand(['commentary', 'final_answer'].includes(phase ?? 'commentary'), `Invalid value for '${path}.phase'.`);
  const types = role === 'assistant' ? ['output_text', 'refusal'] : ['input_text', 'input_image', 'input_file'];
  for (const { type, prompt_cache_breakpoint: mark } of typeof content === 'string' ? [] : content) {
    demand(types.includes(type), `Invalid value: '${type}'. Supported values are: '${types.join("', '")}'.`);
    demand(!mark || (role !== 'assistant' && isFromGpt56(model)), 'prompt_cache_breakpoint is not supported here');
  }
}

function checkReasoning(
  { id = '', summary, encrypted_content: sealed }: Item,
  next: Item | undefined,
  model: string,
): void {
  demand(sealed, `Item with id '${id}' not found. Items are not persisted when \`store\` is set to false.`, 404);
  demand(Array.isArray(summary), `Missing required parameter: 'summary' of item '${id}'.`);
  demand(sealed === seal(model, id), `The encrypted content for item ${id} could not be verified.`);
  demand(
    next && (next.role ?? 'assistant') === 'assistant' && next.type !== 'function_call_output',
    `Item '${id}' of type 'reasoning' was provided without its required following item.`,
  );
}

function checkPairing(input: Item[]): void {
  const open = new Set<string>();
  for (const [index, { type, call_id: id = '', name = '' }] of input.entries()) {
    if (type === 'function_call_output') {
      demand(open.delete(id), `No tool call found for function call output with call_id ${id}.`);
    }
    if (type !== 'function_call') continue;
    demand(id.length > 0 && id.length <= 64, `Invalid 'input[${index}].call_id': expected 1 to 64 characters.`);
    demand(/^[\w-]+$/.test(name), `Invalid 'input[${index}].name': string does not match pattern.`);
    open.add(id);
  }
  demand(open.size === 0, `No tool output found for function call ${[...open][0]}.`);
}

function checkResponses(body: ResponsesBody): void {
  const { model, input, tools = [], max_output_tokens: cap = 16 } = body;
  demandFields(body, FIELDS, (field) => `Unknown parameter: '${field}'.`);

  demand(body.store === false, 'This double keeps nothing: set "store" to false.');
  demand(input.length > 0, "Missing required parameter: 'input'.");
  demand(cap >= 16, "Invalid 'max_output_tokens': integer below minimum value. Expected a value >= 16.");
  for (const [index, { name }] of tools.entries()) demand(name, `Missing required parameter: 'tools[${index}].name'.`);
  checkSettings(body, 'reasoning.effort', body.reasoning?.effort);
  const ids = input.flatMap((item) => item.id ?? []);
  demand(
    new Set(ids).size === ids.length,
    'Duplicate item found. Remove duplicate items from your input and try again.',
  );
  for (const [index, item] of input.entries()) {
    const { type = 'message' } = item;
    if (type === 'message') checkMessage(item, `input[${index}]`, model);
    else if (type === 'reasoning') checkReasoning(item, input[index + 1], model);
    else demand(/^(function_call(_output)?|mcp_call)$/.test(type), `Invalid value for 'input[${index}].type'.`);
  }
  checkPairing(input);
}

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

function writer({ model, include }: ResponsesBody, answer: WireAnswer, serial: number): EventWriter {
  const { commentary, providerTools = [] } = answer;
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
    const part = { type: 'output_text', text: '', annotations: [] };
    const opening = isNew
      ? [added({ ...item, content: [] }), about(item.id, 'content_part.added', { content_index: 0, part })]
      : [];
    return [...opening, about(item.id, 'output_text.delta', { content_index: 0, delta })];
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
    const isWanted = include?.includes('reasoning.encrypted_content');
    return [
      added({ ...item, summary: [] }),
      about(item.id, 'reasoning_summary_part.added', { summary_index: 0, part: { type: 'summary_text', text: '' } }),
      about(item.id, 'reasoning_summary_text.delta', { summary_index: 0, delta }),
      about(item.id, 'reasoning_summary_part.done', { summary_index: 0, part: { type: 'summary_text', text: delta } }),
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
      named('response.created', { response: { ...response, status: 'in_progress', output: [] } }),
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
      const isWhole = ['stop', 'toolUse', ''].includes(stopReason);
      const status = isWhole ? 'completed' : 'incomplete';
      const details = isWhole ? undefined : { reason: stopReason === 'length' ? 'max_output_tokens' : stopReason };
      const ended = { ...response, status, output, usage: counts, incomplete_details: details };
      return [...events, named(`response.${status}`, { response: ended })];
    },
  };
}

/** OpenAI's Responses API, for a client that has it store nothing. */
export function responsesFormat(): Format<ResponsesBody> {
  let responses = 0;
  return {
    basePath: '/v1',
    whole: (events) => (events.at(-1) as { response?: unknown }).response,
    endpoint: /^\/v1\/responses$/,
    keyIn: (headers) => headers.authorization?.replace(/^Bearer /, ''),
    wrongKey: { status: 401, message: 'Incorrect API key provided.' },
    errorBody,
    callId: (serial) => `call_${serial}`,
    read({ model, instructions = [], input, tools = [], max_output_tokens: maxTokens }) {
      const system = [instructions, ...input.filter(isSystem).map((item) => contentOf(item.content).text)];
      return {
        model,
        system: system.flat().join('\n'),
        messages: readItems(input.filter((item) => !isSystem(item))),
        tools: tools.map((tool) => tool.name),
        maxTokens,
      };
    },
    check: checkResponses,
    overflow: () => 'Your input exceeds the context window of this model. Please adjust your input and try again.',
    cacheView: (body) =>
      openAiCacheView(body, [{ instructions: body.instructions }, ...body.input], body.reasoning?.effort),
    writer: (body, answer) => writer(body, answer, ++responses),
  };
}
