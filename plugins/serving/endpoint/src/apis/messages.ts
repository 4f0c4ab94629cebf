// Anthropic's Messages API.
import { randomUUID } from 'node:crypto';
import { blocksIn, eventFor, MessagesAnswer, messagesFormat } from '@threadkeep/formats/wire';
import { type AssistantMessage, type Usage, z } from '@threadkeep/sdk';
import { textOf, toolCalls } from '@threadkeep/transcript';
import { fieldsOf, type JsonObject, objectsIn, stringOf } from '@threadkeep/util';
import { anthropicError, untranslatable } from '../errors.js';
import { type BlockStream, UnseenBlocks } from '../unseen-blocks.js';
import { type AnswerWriter, type Body, capIn, type ClientApi, hasEnded, without } from './api.js';

/** They would bend a summary, or have the provider edit the history that it is written from. */
const ANSWER_FIELDS = ['stop_sequences', 'output_format', 'context_management', 'compaction'];
const TOOL_FIELDS = ['tools', 'tool_choice', 'mcp_servers', 'container'];
/** The types of the tools that the provider runs itself. */
const HOSTED = /^(web_|code_execution|mcp_|tool_search)/;
const CHOICES: Record<string, string> = { auto: 'auto', none: 'none', any: 'required' };

const content = z.union([z.string(), z.array(z.object({}))], 'expected a string or an array of blocks');

const formatOf = (body: Body): unknown => fieldsOf(body.output_config).format ?? body.output_format;
const thinks = ({ thinking }: Body): boolean => (fieldsOf(thinking).type ?? 'disabled') !== 'disabled';

function withMessages(body: Body, all: readonly JsonObject[]): Body {
  const start = all.findIndex(({ role }) => role !== 'system');
  const [first, ...more] = all.slice(0, start);
  const system = more.length > 0 ? all.slice(0, start).flatMap(blocksIn) : first?.content;
  return { ...body, system, messages: all.slice(start) };
}

function asChatSettings(body: Body): Body {
  const tools = objectsIn(body.tools);
  if (body.mcp_servers || tools.some((tool) => !tool.input_schema))
    throw untranslatable(body, 'tools that have no input_schema');
  const blocks = objectsIn(body.messages).flatMap(blocksIn);
  const sources = [...blocks, ...blocks.flatMap(blocksIn)].filter(({ source }) => source);
  if (sources.some(({ type, source }) => type !== 'image' || !fieldsOf(source).data))
    throw untranslatable(body, 'documents or image links; send images as base64');
  const { type, name, disable_parallel_tool_use: isSerial } = fieldsOf(body.tool_choice);
  const { schema } = fieldsOf(formatOf(body));
  return {
    model: body.model,
    temperature: body.temperature,
    top_p: body.top_p,
    top_k: body.top_k,
    stop: body.stop_sequences,
    tools: tools.map((tool) => ({ function: tool })),
    tool_choice: type === 'tool' ? { function: { name } } : CHOICES[stringOf(type)],
    parallel_tool_calls: isSerial === true ? false : undefined,
    response_format: schema && { type: 'json_schema', json_schema: { schema } },
  };
}

const usageOf = ({ input, output, cacheRead, cacheWrite }: Usage): JsonObject => ({
  input_tokens: input,
  output_tokens: output,
  cache_read_input_tokens: cacheRead,
  cache_creation_input_tokens: cacheWrite,
});

const stopReason = (answer: AssistantMessage): string =>
  !hasEnded(answer) ? 'max_tokens' : toolCalls(answer).length > 0 ? 'tool_use' : 'end_turn';

/** Thinking is left out, since a client would send it to Anthropic as if it were signed. */
function answerWriter({ model }: Body): AnswerWriter {
  const head = { id: `msg_${randomUUID()}`, type: 'message', role: 'assistant', model, stop_sequence: null };
  const usage = { input_tokens: 0, output_tokens: 0 };
  const opening = eventFor({ type: 'message_start', message: { ...head, content: [], stop_reason: null, usage } });
  const start = (index: number, block: object): string =>
    eventFor({ type: 'content_block_start', index, content_block: block });
  const add = (index: number, delta: object): string => eventFor({ type: 'content_block_delta', index, delta });
  const stop = (index: number): string => eventFor({ type: 'content_block_stop', index });
  const text = (piece: string, isFirst: boolean): string =>
    (isFirst ? opening + start(0, { type: 'text', text: '' }) : '') + add(0, { type: 'text_delta', text: piece });
  return {
    text,
    ending(answer, sent) {
      const said = textOf(answer);
      const calls = toolCalls(answer).map(({ id, name, arguments: input }, at) => {
        const index = said ? at + 1 : at;
        const delta = { type: 'input_json_delta', partial_json: JSON.stringify(input) };
        return start(index, { type: 'tool_use', id, name, input: {} }) + add(index, delta) + stop(index);
      });
      const delta = { stop_reason: stopReason(answer), stop_sequence: null };
      return [
        said ? text(said.slice(sent.length), !sent) + stop(0) : opening,
        ...calls,
        eventFor({ type: 'message_delta', delta, usage: usageOf(answer.usage) }),
        eventFor({ type: 'message_stop' }),
      ].join('');
    },
    whole(answer) {
      const said = { ...answer, content: [{ type: 'text' as const, text: textOf(answer) }, ...toolCalls(answer)] };
      const [{ content: blocks } = {}] = messagesFormat.write(said);
      return { ...head, content: blocks, stop_reason: stopReason(answer), usage: usageOf(answer.usage) };
    },
  };
}

const STREAM: BlockStream = {
  gatherer: () => new MessagesAnswer(),
  messagesIn: (message) => [message],
  listField: 'content',
  indexField: 'index',
  callType: 'tool_use',
  isOpening: ({ type }) => type === 'message_start',
  blockOpenedBy: ({ content_block: block }) => block,
  endsBlock: ({ type }) => type === 'content_block_stop',
  withTotals: (chunk, { usage }) => (chunk.type === 'message_delta' ? { ...chunk, usage } : chunk),
};

export const messagesApi: ClientApi = {
  id: 'anthropic-messages',
  format: messagesFormat,
  schema: z.object({
    model: z.string(),
    system: content.nullish(),
    messages: z.array(z.object({ role: z.string(), content })).min(1),
    stream: z.boolean().nullish(),
    tools: z.array(z.object({})).nullish(),
  }),
  messagesOf: ({ system, messages }) => [
    ...(system ? [{ role: 'system', content: system }] : []),
    ...objectsIn(messages),
  ],
  withMessages,
  toolsOf: ({ tools }) =>
    objectsIn(tools).map(({ name, description, input_schema: schema }) => ({
      name: stringOf(name),
      description: stringOf(description),
      parameters: fieldsOf(schema),
    })),
  writeTool: ({ name, description, parameters }) => ({ name, description, input_schema: parameters }),
  settingsOf(body) {
    const { type: choice } = fieldsOf(body.tool_choice);
    return {
      maxOutputTokens: capIn(body.max_tokens),
      thinkingLevel: thinks(body) ? stringOf(fieldsOf(body.output_config).effort) || 'medium' : undefined,
      isStructured: Boolean(formatOf(body)) || choice === 'tool' || choice === 'any',
      takesAddedTools: choice !== 'tool',
    };
  },
  keepsCacheLong(body) {
    const marked = [body, ...objectsIn(body.messages).slice(-2).flatMap(blocksIn)];
    return marked.some((each) => fieldsOf(each.cache_control).ttl === '1h');
  },
  forHousekeeping(given, { extendsLast, maxOutputTokens }) {
    const body = without(given, extendsLast ? ANSWER_FIELDS : [...ANSWER_FIELDS, ...TOOL_FIELDS]);
    if (body.output_config) body.output_config = { ...fieldsOf(body.output_config), format: undefined };
    // Any change to `tool_choice` loses the cached messages, so it is changed only if it must be.
    if (['tool', 'any'].includes(stringOf(fieldsOf(body.tool_choice).type))) body.tool_choice = { type: 'auto' };
    if (objectsIn(body.tools).some(({ type }) => HOSTED.test(stringOf(type)))) body.tool_choice = { type: 'none' };
    // The cap must be above the budget for thinking, and the client's own is.
    return thinks(body) ? body : { ...body, max_tokens: maxOutputTokens ?? body.max_tokens };
  },
  gatherer: STREAM.gatherer,
  messagesIn: STREAM.messagesIn,
  unseenCalls: (check) => new UnseenBlocks(STREAM, check),
  errorEvent: (error) => eventFor(anthropicError(error)),
  asChatSettings,
  answerWriter,
};
