// OpenAI's chat completions.
import { randomUUID } from 'node:crypto';
import { chatFormat, type ChatMessage, partsOf, plainPart, write } from '@threadkeep/formats/openai-chat';
import { ChatAnswer } from '@threadkeep/formats/wire';
import { type AssistantMessage, type MessageFormat, type ToolSpec, type Usage, z } from '@threadkeep/sdk';
import { promptTokens, textOf, toolCalls } from '@threadkeep/transcript';
import { fieldsOf, type JsonObject, objectsIn, stringOf } from '@threadkeep/util';
import { openAiError, untranslatable } from '../errors.js';
import { UnseenChatCalls } from '../unseen-chat.js';
import { type AnswerWriter, type Body, capIn, type ClientApi, hasEnded, keepsOpenAiCacheLong, without } from './api.js';

/** Servers of open models hold an answer to a grammar with these. */
const GRAMMAR_FIELDS =
  'grammar json_schema structured_outputs guided_json guided_choice guided_regex guided_grammar'.split(' ');
/** They would bend a summary into the shape of the client's own answers, or multiply its price. */
const ANSWER_FIELDS = [
  ...'response_format stop n prediction modalities audio web_search_options'.split(' '),
  ...GRAMMAR_FIELDS,
];
const TOOL_FIELDS = ['tools', 'tool_choice', 'parallel_tool_calls', 'functions', 'function_call'];
/** They change an answer, and no other API has them. A field that is not known at all is ignored, as most servers do. */
const UNTRANSLATABLE = [
  ...'logit_bias logprobs top_logprobs audio modalities web_search_options function_call'.split(' '),
  ...GRAMMAR_FIELDS,
];

const objects = z.array(z.object({})).nullish();
const content = z.union([z.string(), objects], 'expected a string or an array of parts');

function toolsOf({ tools, functions }: Body): ToolSpec[] {
  return [...objectsIn(tools), ...objectsIn(functions)].map((tool) => {
    const {
      name,
      description,
      parameters = { type: 'object', properties: {} },
    } = fieldsOf(tool.function ?? tool.custom ?? tool);
    return { name: stringOf(name), description: stringOf(description), parameters: fieldsOf(parameters) };
  });
}

const asksNothing = (value: unknown): boolean =>
  !value || (typeof value === 'object' && Object.keys(value).length === 0);

function asChatSettings(body: Body): Body {
  const { n, messages, tools, functions, modalities } = body;
  if ((n ?? 1) !== 1) throw untranslatable(body, 'an n other than 1');
  if (objectsIn(functions).length > 0 || objectsIn(tools).some((tool) => !tool.function))
    throw untranslatable(body, 'tools other than those of type "function"');
  const given = (messages as ChatMessage[]).filter(({ role }) => role !== 'assistant');
  if (!given.flatMap(partsOf).every(plainPart))
    throw untranslatable(body, 'files, audio or image links; send images as data: URLs');
  const others = { ...body, modalities: JSON.stringify(modalities) === '["text"]' ? undefined : modalities };
  // An empty `web_search_options` turns the search on.
  const [refused] = Object.entries(others).filter(
    ([name, value]) => UNTRANSLATABLE.includes(name) && (name === 'web_search_options' ? value : !asksNothing(value)),
  );
  if (refused) throw untranslatable(body, `the field ${refused[0]}`);
  return body;
}

function usageOf(usage: Usage): object {
  const prompt = promptTokens(usage);
  return {
    prompt_tokens: prompt,
    completion_tokens: usage.output,
    total_tokens: prompt + usage.output,
    prompt_tokens_details: { cached_tokens: usage.cacheRead },
  };
}

function reasoningOf({ content }: AssistantMessage): { reasoning_content?: string } {
  const thoughts = content.flatMap((block) => (block.type === 'thinking' && !block.redacted && block.thinking) || []);
  return thoughts.length > 0 ? { reasoning_content: thoughts.join('\n') } : {};
}

const finishReason = (answer: AssistantMessage): string =>
  !hasEnded(answer) ? 'length' : toolCalls(answer).length > 0 ? 'tool_calls' : 'stop';

function answerWriter(body: Body): AnswerWriter {
  const head = { id: `chatcmpl-${randomUUID()}`, created: Math.floor(Date.now() / 1000), model: body.model };
  const event = (fields: object): string =>
    `data: ${JSON.stringify({ ...head, object: 'chat.completion.chunk', ...fields })}\n\n`;
  const delta = (fields: object, reason: string | null = null): string =>
    event({ choices: [{ index: 0, delta: fields, finish_reason: reason }] });
  return {
    text: (piece, isFirst) => delta({ ...(isFirst && { role: 'assistant' }), content: piece }),
    ending(answer, sent) {
      const last = {
        ...(!sent && { role: 'assistant' }),
        ...reasoningOf(answer),
        content: textOf(answer).slice(sent.length),
        tool_calls: (write(answer).tool_calls as object[] | undefined)?.map((call, index) => ({ index, ...call })),
      };
      const usage = fieldsOf(body.stream_options).include_usage
        ? event({ choices: [], usage: usageOf(answer.usage) })
        : '';
      return `${delta(last)}${delta({}, finishReason(answer))}${usage}data: [DONE]\n\n`;
    },
    whole(answer) {
      const message = { ...write(answer), refusal: null, ...reasoningOf(answer) };
      const choices = [{ index: 0, message, logprobs: null, finish_reason: finishReason(answer) }];
      return { ...head, object: 'chat.completion', choices, usage: usageOf(answer.usage) };
    },
  };
}

export const chatApi: ClientApi = {
  id: 'openai-completions',
  format: chatFormat as MessageFormat<JsonObject>,
  schema: z.object({
    model: z.string(),
    messages: z.array(z.object({ role: z.string(), content: content.optional(), tool_calls: objects })).min(1),
    stream: z.boolean().nullish(),
    stream_options: z.object({}).nullish(),
    tools: objects,
    functions: objects,
  }),
  messagesOf: ({ messages }) => messages as JsonObject[],
  withMessages: (body, messages) => ({ ...body, messages }),
  toolsOf,
  writeTool: (tool) => ({ type: 'function', function: tool }),
  settingsOf(body) {
    const forcesOne = 'function' in fieldsOf(body.tool_choice);
    const wantsJson = stringOf(fieldsOf(body.response_format).type).startsWith('json');
    return {
      maxOutputTokens: capIn(body.max_completion_tokens ?? body.max_tokens),
      thinkingLevel: body.reasoning_effort === 'none' ? 'off' : stringOf(body.reasoning_effort) || undefined,
      isStructured: wantsJson || forcesOne || body.tool_choice === 'required',
      // Several choices cannot be continued as one, and the old `functions` field does not mix with `tools`.
      takesAddedTools: (body.n ?? 1) === 1 && !body.functions && !forcesOne,
    };
  },
  keepsCacheLong: keepsOpenAiCacheLong,
  forHousekeeping(given, { extendsLast, maxOutputTokens }) {
    const body = without(given, extendsLast ? ANSWER_FIELDS : [...ANSWER_FIELDS, ...TOOL_FIELDS]);
    for (const name of ['tool_choice', 'function_call']) if (body[name] && body[name] !== 'none') body[name] = 'auto';
    // A provider would run its own tools, such as a web search, without our seeing it.
    if (objectsIn(body.tools).some((tool) => !tool.function && !tool.custom)) body.tool_choice = 'none';
    for (const name of ['max_tokens', 'max_completion_tokens']) if (name in body) body[name] = maxOutputTokens;
    return body;
  },
  gatherer: ({ n }) => new ChatAnswer((n ?? 1) === 1),
  messagesIn: (message) => [message],
  unseenCalls: () => new UnseenChatCalls(),
  errorEvent: (error) => `data: ${JSON.stringify(openAiError(error))}\n\n`,
  asChatSettings,
  answerWriter,
};
