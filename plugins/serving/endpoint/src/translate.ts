// Answers a client with a model that speaks another API.
import {
  type AssistantMessage,
  HttpError,
  type ModelRequest,
  type Models,
  type RelayOptions,
  type RelayReply,
} from '@threadkeep/sdk';
import { textOf } from '@threadkeep/transcript';
import { settingsOf } from './answer-settings.js';
import { type Answer, type Body, type ClientApi, hasEnded } from './apis/api.js';

/** The client gets one text, with a line break between blocks, and is recognised by it when it sends that back. */
function withLineBreaks({ content }: AssistantMessage): AssistantMessage['content'] {
  const last = content.findLast(({ type }) => type === 'text');
  return content.map((block) =>
    block.type === 'text' && block !== last ? { ...block, text: `${block.text}\n` } : block,
  );
}

const reply = (type: string, body: string): RelayReply => ({ status: 200, headers: { 'content-type': type }, body });
const events = (body: string): RelayReply => reply('text/event-stream', body);

export async function translate(
  models: Models,
  api: ClientApi,
  body: Body,
  request: ModelRequest,
  { onPart, ...options }: RelayOptions,
): Promise<Answer> {
  const settings = settingsOf(api.asChatSettings(body));
  const writer = api.answerWriter(body);
  let sent = '';
  function onText(draft: string): void {
    // White space at the end of a draft may yet be trimmed, and a retry starts the text again.
    const text = draft.trimEnd();
    if (text.length <= sent.length || !text.startsWith(sent)) return;
    onPart?.(events(writer.text(text.slice(sent.length), !sent)));
    sent = text;
  }
  const answer = await models.complete(
    { ...request, settings },
    { ...options, ...(body.stream === true && onPart && { onText }) },
  );
  if (!textOf(answer).startsWith(sent))
    throw new HttpError(
      502,
      'answer_restarted',
      'The model broke off and began another answer. Send the request again.',
    );

  const whole = writer.whole(answer);
  const gathered = api.gatherer(body);
  gathered.addWhole(whole);
  const rest = body.stream ? events(writer.ending(answer, sent)) : reply('application/json', JSON.stringify(whole));
  return {
    message: gathered.message,
    content: withLineBreaks(answer),
    isWhole: hasEnded(answer),
    usage: answer.usage,
    rest,
  };
}
