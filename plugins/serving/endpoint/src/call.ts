import { countCacheMarks } from '@threadkeep/formats';
import { chatFormat, type ChatMessage } from '@threadkeep/formats/openai-chat';
import {
  type HistoryMode,
  type Host,
  type HttpResponse,
  isModelError,
  isThreadkeepError,
  type LoopSession,
  messageOf,
  type ModelCall,
  type ModelInfo,
  type ModelRequest,
  type Models,
  type NativeAnswer,
  type NativeRequest,
  type RelayOptions,
} from '@threadkeep/sdk';
import { fieldsOf } from '@threadkeep/util';
import { checkTranslatable } from './answer-settings.js';
import type { ChatBody, Parsed } from './body.js';
import { sendLast, sendPart } from './output.js';
import {
  capOf,
  countedTools,
  housekeepingBody,
  takesAddedTools,
  thinkingLevelOf,
  toRequest,
  withTools,
} from './request.js';
import { type Answer, translate } from './translate.js';
import { UnseenCalls } from './unseen-calls.js';

/** One client's request, once it is known to be allowed. */
export interface Asked extends Parsed {
  session: LoopSession;
  history: HistoryMode;
  model: ModelInfo;
}

function toNativeAnswer({ message, content, usage, isWhole }: Answer): NativeAnswer<ChatMessage> {
  const stopReason = isWhole ? undefined : 'length';
  // They cite what the provider's own search found.
  const hasSearched = Array.isArray(message.annotations) && message.annotations.length > 0;
  return {
    messages: [message as ChatMessage],
    content,
    usage: hasSearched ? { ...usage, isCostOnly: true } : usage,
    stopReason,
  };
}

/** One chat completion, as one model call of a session. */
export class EndpointCall {
  readonly #models: Models;

  constructor(
    private readonly host: Host,
    private readonly asked: Asked,
  ) {
    this.#models = host.use('models');
  }

  /** Ends the response, unless it throws. */
  async answer(response: HttpResponse, signal: AbortSignal): Promise<void> {
    const { session, body, history, model } = this.asked;
    const call = await session.begin({
      format: chatFormat,
      messages: body.messages,
      history,
      model,
      tools: countedTools(body),
      takesAddedTools: takesAddedTools(body, this.host.registered('tools')),
      maxOutputTokens: capOf(body),
      // The APIs of OpenAI's family are sent the client's own messages.
      isTranslated: !model.api.startsWith('openai-'),
      thinkingLevel: thinkingLevelOf(body),
      isStructured:
        String(fieldsOf(body.response_format).type).startsWith('json') ||
        body.tool_choice === 'required' ||
        'function' in fieldsOf(body.tool_choice),
      cacheMarks: countCacheMarks([body, body.tools]),
      signal,
      complete: this.#housekeep,
    });
    const answer = await this.#untilAnswered(call, response, signal).catch(async (error: unknown) => {
      await call.fail();
      throw error;
    });
    try {
      await call.finish(toNativeAnswer(answer));
    } catch (error) {
      // A client that sends its whole history brings the answer back, and it is stored then.
      if (history === 'new' || isThreadkeepError(error, 'COPIED_STUB')) throw error;
      this.host.log.warn({ sessionKey: session.key }, `An answer could not be stored. ${messageOf(error)}`);
    }
    sendLast(response, answer.rest);
  }

  async #untilAnswered(call: ModelCall<ChatMessage>, response: HttpResponse, signal: AbortSignal): Promise<Answer> {
    const unseen = new UnseenCalls();
    const options: RelayOptions = { signal, onPart: (part) => sendPart(response, unseen.shown(part)) };
    for (;;) {
      const body = { ...withTools(this.asked.body, call.addedTools), messages: [...call.messages] };
      const request = await this.#toRequest(body, call.request);
      unseen.start(call.addedTools);
      try {
        let answer = await this.#relay(body, request, options);
        if (!answer) checkTranslatable(this.asked.body);
        answer ??= await translate(this.#models, body, request, options);
        if (!(await call.answerAdded(toNativeAnswer(answer)))) return unseen.finish(answer);
        unseen.drop(answer);
      } catch (error) {
        if (!isModelError(error)) throw error;
        const isCured = await call.recover(error);
        // Ollama shows only at the end of a stream that it cut the prompt. The cure then serves the client's retry.
        if (!isCured || response.headersSent) throw error;
      }
    }
  }

  readonly #housekeep = async (chore: NativeRequest<ChatMessage>): Promise<NativeAnswer<ChatMessage>> => {
    const body = housekeepingBody(withTools(this.asked.body, chore.addedTools), chore);
    const request = { ...(await this.#toRequest(body, chore.request)), maxOutputTokens: chore.maxOutputTokens };
    const options = { signal: chore.signal, isBackground: true };
    const answer =
      (await this.#relay(body, request, options)) ?? (await translate(this.#models, body, request, options));
    // A refusal ends normally, and its words are no summary.
    return toNativeAnswer({ ...answer, isWhole: answer.isWhole && !answer.message.refusal });
  };

  /** Read for each attempt, since a refusal may have changed the window. */
  async #toRequest(body: ChatBody, prepared: ModelRequest): Promise<ModelRequest> {
    const row = await this.host.use('storage').get(this.asked.session.key);
    return toRequest(body, await this.#models.resolve(body.model, row), prepared);
  }

  async #relay(body: ChatBody, request: ModelRequest, options: RelayOptions): Promise<Answer | undefined> {
    const counted = { ...request, tools: countedTools(body) };
    return this.#models.relay?.(
      { api: 'openai-completions', body, verbatim: this.asked.verbatim, request: counted },
      options,
    );
  }
}
