// OpenAI's Responses API.
import { randomUUID } from 'node:crypto';
import {
  eventFor,
  INSTRUCTIONS,
  LAST_EVENTS,
  OPENING_EVENTS,
  ResponsesAnswer,
  responsesFormat,
} from '@threadkeep/formats/wire';
import { type AssistantMessage, type ToolSpec, type Usage, z } from '@threadkeep/sdk';
import { promptTokens, textOf, toolCalls } from '@threadkeep/transcript';
import { fieldsOf, type JsonObject, objectsIn, stringOf } from '@threadkeep/util';
import { untranslatable } from '../errors.js';
import { type BlockStream, UnseenBlocks } from '../unseen-blocks.js';
import { type AnswerWriter, type Body, capIn, type ClientApi, hasEnded, keepsOpenAiCacheLong, without } from './api.js';

const TOOL_FIELDS = ['tools', 'tool_choice', 'parallel_tool_calls', 'max_tool_calls'];
/** The types of the tools that the provider runs itself. */
const HOSTED = /^(web_search|file_search|code_interpreter|image_generation|mcp)/;
const TRANSLATED_ITEMS = /^((agent_)?message|reasoning|additional_tools|function_call(_output)?)$/;

const absent = z.literal([null, false], 'the whole conversation must be in `input`, and answered at once').optional();
const item = z.object({
  type: z
    .string()
    .refine((type) => type !== 'item_reference', 'send the item itself')
    .optional(),
});

const itemsOf = ({ input }: Body): JsonObject[] =>
  typeof input === 'string' ? [{ role: 'user', content: input }] : objectsIn(input);

/** Codex lists its tools in an item of the input. */
const listedTools = (body: Body): JsonObject[] =>
  [body, ...itemsOf(body).filter(({ type }) => type === 'additional_tools')].flatMap(({ tools }) => objectsIn(tools));

function toolSpec({ name, type, description, parameters, format, tools }: JsonObject): ToolSpec {
  const schema = fieldsOf(parameters ?? format ?? (tools && { tools }));
  return { name: stringOf(name ?? type), description: stringOf(description), parameters: schema };
}

function withMessages(body: Body, all: readonly JsonObject[]): Body {
  const instructions = all.find(({ type }) => type === INSTRUCTIONS)?.content ?? (body.instructions && undefined);
  return { ...body, instructions, input: all.filter(({ type }) => type !== INSTRUCTIONS) };
}

function asChatSettings(body: Body): Body {
  const tools = listedTools(body);
  if (tools.some(({ type }) => type !== 'function'))
    throw untranslatable(body, 'tools other than those of type "function"');
  const other = itemsOf(body).find(({ type = 'message' }) => !TRANSLATED_ITEMS.test(stringOf(type)));
  if (other) throw untranslatable(body, `an item of the type ${JSON.stringify(other.type).slice(0, 60)}`);
  const field = ['prompt', 'top_logprobs'].find((name) => body[name]);
  if (field) throw untranslatable(body, `the field ${field}`);
  const parts = itemsOf(body).flatMap(({ content, output }) => objectsIn(content ?? output));
  if (
    parts.some(
      ({ type, image_url: url }) => /^input_(?!text)/.test(stringOf(type)) && !stringOf(url).startsWith('data:'),
    )
  )
    throw untranslatable(body, 'files, audio or image links; send images as data: URLs');
  const { name } = fieldsOf(body.tool_choice);
  const format = fieldsOf(fieldsOf(body.text).format);
  return {
    model: body.model,
    temperature: body.temperature,
    top_p: body.top_p,
    tools: tools.map((tool) => ({ function: tool })),
    tool_choice: name ? { function: { name } } : body.tool_choice,
    parallel_tool_calls: body.parallel_tool_calls,
    response_format: format.type && { type: format.type, json_schema: format },
  };
}

const usageOf = (usage: Usage): JsonObject => ({
  input_tokens: promptTokens(usage),
  input_tokens_details: { cached_tokens: usage.cacheRead },
  output_tokens: usage.output,
  output_tokens_details: { reasoning_tokens: 0 },
  total_tokens: promptTokens(usage) + usage.output,
});

function answerWriter({ model }: Body): AnswerWriter {
  const id = randomUUID();
  const head = { id: `resp_${id}`, object: 'response', created_at: Math.floor(Date.now() / 1000), model };
  const part = (text: string): JsonObject => ({ type: 'output_text', text, annotations: [] });
  const message = { id: `msg_${id}`, type: 'message', role: 'assistant' };
  const place = { item_id: message.id, output_index: 0, content_index: 0 };
  let sequence = 0;
  const event = (type: string, fields: object): string =>
    eventFor({ type: `response.${type}`, sequence_number: sequence++, ...fields });
  const opening = (): string => event('created', { response: { ...head, status: 'in_progress', output: [] } });

  function text(delta: string, isFirst: boolean): string {
    if (!isFirst) return event('output_text.delta', { ...place, delta });
    return [
      opening(),
      event('output_item.added', { output_index: 0, item: { ...message, status: 'in_progress', content: [] } }),
      event('content_part.added', { ...place, part: part('') }),
      text(delta, false),
    ].join('');
  }

  function whole(answer: AssistantMessage): JsonObject {
    const said = textOf(answer) ? [{ ...message, content: [part(textOf(answer))] }] : [];
    const calls = responsesFormat.write({ ...answer, content: toolCalls(answer) });
    const output = [...said, ...calls].map((each, at) => ({ id: `fc_${id}_${at}`, ...each, status: 'completed' }));
    const ending = hasEnded(answer)
      ? { status: 'completed' }
      : { status: 'incomplete', incomplete_details: { reason: 'max_output_tokens' } };
    return { ...head, ...ending, output, usage: usageOf(answer.usage) };
  }

  function ending(answer: AssistantMessage, sent: string): string {
    const [said, response] = [textOf(answer), whole(answer)];
    const events = [said ? text(said.slice(sent.length), !sent) : opening()];
    if (said)
      events.push(
        event('output_text.done', { ...place, text: said }),
        event('content_part.done', { ...place, part: part(said) }),
      );
    for (const [index, done] of objectsIn(response.output).entries()) {
      if (done.call_id) {
        const at = { item_id: done.id, output_index: index };
        events.push(
          event('output_item.added', { output_index: index, item: { ...done, arguments: '', status: 'in_progress' } }),
          event('function_call_arguments.delta', { ...at, delta: done.arguments }),
          event('function_call_arguments.done', { ...at, arguments: done.arguments }),
        );
      }
      events.push(event('output_item.done', { output_index: index, item: done }));
    }
    return events.join('') + event(stringOf(response.status), { response });
  }
  return { text, whole, ending };
}

const STREAM: BlockStream = {
  gatherer: () => new ResponsesAnswer(),
  messagesIn: ({ output }) => objectsIn(output),
  listField: 'output',
  indexField: 'output_index',
  callType: 'function_call',
  isOpening: ({ type }) => OPENING_EVENTS.includes(type),
  // Some servers send only the event that ends an item.
  blockOpenedBy: (chunk) => chunk.item,
  endsBlock: ({ type }) => type === 'response.output_item.done',
  withTotals(chunk, { opening, usage, blocks: output }) {
    // OpenAI's SDK refuses a stream whose response changes its id.
    const { id } = fieldsOf(opening.response);
    return LAST_EVENTS.includes(chunk.type)
      ? { ...chunk, response: { ...fieldsOf(chunk.response), id, output, usage } }
      : chunk;
  },
};

export const responsesApi: ClientApi = {
  id: 'openai-responses',
  format: responsesFormat,
  schema: z.object({
    model: z.string(),
    input: z.union([z.string(), z.array(item).min(1)], 'expected a string or an array of whole items'),
    instructions: z.string().nullish(),
    stream: z.boolean().nullish(),
    tools: z.array(z.object({})).nullish(),
    previous_response_id: absent,
    conversation: absent,
    background: absent,
  }),
  messagesOf: (body) => [
    ...(body.instructions ? [responsesFormat.writeSystem(stringOf(body.instructions))] : []),
    ...itemsOf(body),
  ],
  withMessages,
  toolsOf: (body) => listedTools(body).map(toolSpec),
  // This API would otherwise hold the schema to its strict rules.
  writeTool: (tool) => ({ type: 'function', ...tool, strict: false }),
  settingsOf(body) {
    const { effort } = fieldsOf(body.reasoning);
    const limitsTools = 'type' in fieldsOf(body.tool_choice);
    const wantsJson = stringOf(fieldsOf(fieldsOf(body.text).format).type).startsWith('json');
    return {
      maxOutputTokens: capIn(body.max_output_tokens),
      thinkingLevel: effort === 'none' ? 'off' : stringOf(effort) || undefined,
      isStructured: wantsJson || body.tool_choice === 'required' || 'name' in fieldsOf(body.tool_choice),
      takesAddedTools: !limitsTools,
    };
  },
  keepsCacheLong: keepsOpenAiCacheLong,
  forHousekeeping(given, { extendsLast, maxOutputTokens }) {
    const body = without(given, ['context_management', ...(extendsLast ? [] : TOOL_FIELDS)]);
    if (body.text) body.text = { ...fieldsOf(body.text), format: undefined };
    if (body.tool_choice && body.tool_choice !== 'none') body.tool_choice = 'auto';
    if (objectsIn(body.tools).some(({ type }) => HOSTED.test(stringOf(type)))) body.tool_choice = 'none';
    return body.max_output_tokens ? { ...body, max_output_tokens: maxOutputTokens } : body;
  },
  gatherer: STREAM.gatherer,
  messagesIn: STREAM.messagesIn,
  unseenCalls: (check) => new UnseenBlocks(STREAM, check),
  errorEvent: ({ code, message }) =>
    eventFor({
      type: 'response.failed',
      response: { object: 'response', status: 'failed', output: [], error: { code, message } },
    }),
  asChatSettings,
  answerWriter,
};
