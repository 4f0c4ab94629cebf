// Answers a chat completion with a model that speaks another API.
import { randomUUID } from 'node:crypto';
import type {
  AssistantMessage,
  ChatAnswer,
  ChatOptions,
  ChatReply,
  ModelRequest,
  Models,
  Usage,
} from '@threadkeep/sdk';
import { promptTokens, textOf } from '@threadkeep/transcript';
import type { ChatBody } from './body.js';
import { ApiError } from './errors.js';
import { type ChatMessage, fieldsOf, partsOf, plainPart, stringOf, write } from './format.js';

const JSON_ONLY = 'Answer with one JSON object and nothing else: no prose and no code fence.';

/** Refuses what would otherwise be left out of the answer, or of what the model sees, without a word. */
export function checkTranslatable({ model, n, messages, tools, functions }: ChatBody): void {
  const refuse = (what: string): never => {
    const message = `${model} is not called through chat completions, so it cannot take ${what}.`;
    throw new ApiError(400, 'unsupported_parameter', message);
  };
  if ((n ?? 1) !== 1) refuse('an n other than 1');
  if (functions?.length || tools?.some((tool) => !tool.function)) refuse('tools other than those of type "function"');
  const given = messages.filter(({ role }) => role !== 'assistant');
  if (!given.flatMap(partsOf).every(plainPart)) refuse('files, audio or image links; send images as data: URLs');
}

/** A `ModelRequest` has no field for these settings, so the model is told of them. */
function instructionsFor({
  response_format: format,
  tool_choice: choice,
  parallel_tool_calls: parallel,
}: ChatBody): string[] {
  const { type, json_schema: wanted } = fieldsOf(format);
  const forced = stringOf(fieldsOf(fieldsOf(choice).function).name);
  const lines: string[] = [];
  if (type === 'json_object' || type === 'json_schema') lines.push(JSON_ONLY);
  if (type === 'json_schema')
    lines.push(`It must match this JSON Schema: ${JSON.stringify(fieldsOf(wanted).schema ?? {})}`);
  if (choice === 'none') lines.push('Do not call a tool now.');
  if (choice === 'required') lines.push('Answer by calling a tool.');
  if (forced) lines.push(`Answer by calling the tool ${forced}.`);
  if (parallel === false) lines.push('Call at most one tool at a time.');
  return lines;
}

function chatUsage(usage: Usage): object {
  const prompt = promptTokens(usage);
  return {
    prompt_tokens: prompt,
    completion_tokens: usage.output,
    total_tokens: prompt + usage.output,
    prompt_tokens_details: { cached_tokens: usage.cacheRead },
  };
}

/** The client gets one text, with a line break between blocks, and is recognised by it when it sends that back. */
function toChatMessage(answer: AssistantMessage): ChatMessage {
  const last = answer.content.findLast(({ type }) => type === 'text');
  const content = answer.content.map((block) =>
    block.type === 'text' && block !== last ? { ...block, text: `${block.text}\n` } : block,
  );
  return write({ ...answer, content });
}

function reasoningOf({ content }: AssistantMessage): { reasoning_content?: string } {
  const thoughts = content.flatMap((block) => (block.type === 'thinking' && !block.redacted && block.thinking) || []);
  return thoughts.length > 0 ? { reasoning_content: thoughts.join('\n') } : {};
}

const reply = (type: string, body: string): ChatReply => ({ status: 200, headers: { 'content-type': type }, body });
const events = (...data: string[]): ChatReply =>
  reply('text/event-stream', data.map((each) => `data: ${each}\n\n`).join(''));

export async function translate(
  models: Models,
  body: ChatBody,
  request: ModelRequest,
  { onPart, ...options }: ChatOptions,
): Promise<ChatAnswer> {
  const head = { id: `chatcmpl-${randomUUID()}`, created: Math.floor(Date.now() / 1000), model: body.model };
  const chunk = (fields: object): string => JSON.stringify({ ...head, object: 'chat.completion.chunk', ...fields });
  const delta = (fields: object, reason: string | null = null): string =>
    chunk({ choices: [{ index: 0, delta: fields, finish_reason: reason }] });

  let sent = '';
  function onText(draft: string): void {
    // White space at the end of a draft may yet be trimmed, and a retry starts the text again.
    const text = draft.trimEnd();
    if (text.length <= sent.length || !text.startsWith(sent)) return;
    onPart?.(events(delta({ ...(!sent && { role: 'assistant' }), content: text.slice(sent.length) })));
    sent = text;
  }
  const system = [request.system, ...instructionsFor(body)].filter(Boolean).join('\n\n');
  const answer = await models.complete(
    { ...request, system },
    { ...options, ...(body.stream && onPart && { onText }) },
  );

  const { usage, stopReason } = answer;
  const message = toChatMessage(answer);
  const calls = message.tool_calls as object[] | undefined;
  const finishReason = stopReason === 'length' ? 'length' : calls ? 'tool_calls' : 'stop';
  if (!body.stream) {
    const shown = { ...message, refusal: null, ...reasoningOf(answer) };
    const choices = [{ index: 0, message: shown, logprobs: null, finish_reason: finishReason }];
    const whole = JSON.stringify({ ...head, object: 'chat.completion', choices, usage: chatUsage(usage) });
    return { message, finishReason, usage, rest: reply('application/json', whole) };
  }
  const text = textOf(answer);
  if (!text.startsWith(sent))
    throw new ApiError(
      502,
      'answer_restarted',
      'The model broke off and began another answer. Send the request again.',
    );
  const last = {
    ...(!sent && { role: 'assistant' }),
    ...reasoningOf(answer),
    content: text.slice(sent.length),
    tool_calls: calls?.map((call, index) => ({ index, ...call })),
  };
  const usageChunk = body.stream_options?.include_usage ? [chunk({ choices: [], usage: chatUsage(usage) })] : [];
  return { message, finishReason, usage, rest: events(delta(last), delta({}, finishReason), ...usageChunk, '[DONE]') };
}
