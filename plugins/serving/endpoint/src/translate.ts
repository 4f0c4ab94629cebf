// Answers a chat completion with a model that speaks another API.
import { randomUUID } from 'node:crypto';
import { write } from '@threadkeep/formats/openai-chat';
import {
  type AssistantMessage,
  HttpError,
  type ModelRequest,
  type Models,
  type RelayAnswer,
  type RelayOptions,
  type RelayReply,
  type Usage,
} from '@threadkeep/sdk';
import { promptTokens, textOf } from '@threadkeep/transcript';
import { settingsOf } from './answer-settings.js';
import type { ChatBody } from './body.js';

/** A translated answer also has the model's own content, with the signatures that a client would drop. */
export type Answer = RelayAnswer & { content?: AssistantMessage['content'] };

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
function withLineBreaks({ content }: AssistantMessage): AssistantMessage['content'] {
  const last = content.findLast(({ type }) => type === 'text');
  return content.map((block) =>
    block.type === 'text' && block !== last ? { ...block, text: `${block.text}\n` } : block,
  );
}

function reasoningOf({ content }: AssistantMessage): { reasoning_content?: string } {
  const thoughts = content.flatMap((block) => (block.type === 'thinking' && !block.redacted && block.thinking) || []);
  return thoughts.length > 0 ? { reasoning_content: thoughts.join('\n') } : {};
}

const reply = (type: string, body: string): RelayReply => ({ status: 200, headers: { 'content-type': type }, body });
const events = (...data: string[]): RelayReply =>
  reply('text/event-stream', data.map((each) => `data: ${each}\n\n`).join(''));

export async function translate(
  models: Models,
  body: ChatBody,
  request: ModelRequest,
  { onPart, ...options }: RelayOptions,
): Promise<Answer> {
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
  const answer = await models.complete(
    { ...request, settings: settingsOf(body) },
    { ...options, ...(body.stream && onPart && { onText }) },
  );

  const { usage, stopReason } = answer;
  const content = withLineBreaks(answer);
  const message = write({ ...answer, content });
  const calls = message.tool_calls as object[] | undefined;
  const isWhole = stopReason === 'stop' || stopReason === 'toolUse';
  const finishReason = !isWhole ? 'length' : calls ? 'tool_calls' : 'stop';
  if (!body.stream) {
    const shown = { ...message, refusal: null, ...reasoningOf(answer) };
    const choices = [{ index: 0, message: shown, logprobs: null, finish_reason: finishReason }];
    const whole = JSON.stringify({ ...head, object: 'chat.completion', choices, usage: chatUsage(usage) });
    return { message, content, isWhole, usage, rest: reply('application/json', whole) };
  }
  const text = textOf(answer);
  if (!text.startsWith(sent))
    throw new HttpError(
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
  return {
    message,
    content,
    isWhole,
    usage,
    rest: events(delta(last), delta({}, finishReason), ...usageChunk, '[DONE]'),
  };
}
