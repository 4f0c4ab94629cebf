// One client's request as one model call of a session, for the endpoint and for the proxy.
import { countCacheMarks } from '@threadkeep/formats';
import {
  type CallPlan,
  type Host,
  type HttpResponse,
  isThreadkeepError,
  type LoopSession,
  messageOf,
  type ModelCall,
  type ModelRequest,
  type NativeAnswer,
  type NativeRequest,
  type RelayOptions,
  type ToolSpec,
} from '@threadkeep/sdk';
import { fieldsOf, type JsonObject, listIn } from '@threadkeep/util';
import type { Answer, Body, ClientApi } from './apis/api.js';
import { sendLast, sendPart } from './output.js';

const MANY_TOOLS = 16;

/** How requests reach the model. */
export interface Transport {
  /** @param body The client's own object, if nothing in it has changed. */
  send(body: Body, request: ModelRequest, options: RelayOptions): Promise<Answer>;
  /** Whether the session may change the request and try again, after `send` has failed so. */
  mayCure(error: unknown): boolean;
}

/** One client's request, once it is known to be allowed. */
export interface Asked extends Pick<CallPlan<JsonObject>, 'history' | 'model' | 'isAside' | 'isTranslated'> {
  api: ClientApi;
  body: Body;
  session: LoopSession;
}

/** The tokenizer remembers only a few texts, so a long list of tools is counted as one. */
export const asCounted = (tools: ToolSpec[]): ToolSpec[] =>
  tools.length > MANY_TOOLS ? [{ name: 'tools', description: '', parameters: { tools } }] : tools;

export function toNativeAnswer(api: ClientApi, { message, content, usage, isWhole }: Answer): NativeAnswer<JsonObject> {
  // They cite what the provider's own search found.
  const hasSearched = listIn(message.annotations).length > 0;
  return {
    messages: api.messagesIn(message),
    content,
    usage: hasSearched ? { ...usage, isCostOnly: true } : usage,
    stopReason: isWhole ? undefined : 'length',
  };
}

/** All of a call's plan that its request tells. */
export function planFor(
  host: Host,
  { api, body, session: _session, ...asked }: Asked,
): Omit<CallPlan<JsonObject>, 'complete'> {
  const [settings, tools] = [api.settingsOf(body), api.toolsOf(body)];
  const registered = host.registered('tools');
  return {
    ...asked,
    ...settings,
    format: api.format,
    messages: api.messagesOf(body),
    tools: asCounted(tools),
    takesAddedTools: settings.takesAddedTools && !tools.some(({ name }) => registered.get(name)?.opensEntries),
    cacheMarks: countCacheMarks([body, body.tools]),
  };
}

export class ClientCall {
  readonly #plan: Omit<CallPlan<JsonObject>, 'complete'>;

  constructor(
    private readonly host: Host,
    private readonly asked: Asked,
    private readonly transport: Transport,
  ) {
    this.#plan = planFor(host, asked);
  }

  /** Ends the response, unless it throws. */
  async answer(response: HttpResponse, signal: AbortSignal): Promise<void> {
    const { api, session, history } = this.asked;
    const call = await session.begin({ ...this.#plan, signal, complete: this.#housekeep });
    const answer = await this.#untilAnswered(call, response, signal).catch(async (error: unknown) => {
      await call.fail();
      throw error;
    });
    try {
      await call.finish(toNativeAnswer(api, answer));
    } catch (error) {
      // A client that sends its whole history brings the answer back, and it is stored then.
      if (history === 'new' || isThreadkeepError(error, 'COPIED_STUB')) throw error;
      this.host.log.warn({ sessionKey: session.key }, `An answer could not be stored. ${messageOf(error)}`);
    }
    sendLast(response, answer.rest);
  }

  async #untilAnswered(call: ModelCall<JsonObject>, response: HttpResponse, signal: AbortSignal): Promise<Answer> {
    const { api } = this.asked;
    const unseen = api.unseenCalls((messages) => call.checkCalls(messages));
    const options: RelayOptions = { signal, onPart: (part) => sendPart(response, unseen.shown(part)) };
    for (;;) {
      unseen.start(call.addedTools);
      const body = this.#bodyWith(call);
      const request = { ...call.request, maxOutputTokens: this.#plan.maxOutputTokens };
      const answer = await this.transport.send(body, request, options).catch(async (error: unknown) => {
        const isCured = this.transport.mayCure(error) && (await call.recover(error));
        // Ollama shows only at the end of a stream that it cut the prompt. The cure then serves the client's retry.
        if (!isCured || response.headersSent) throw error;
      });
      if (!answer) continue;
      if (!(await call.answerAdded(toNativeAnswer(api, answer)))) return unseen.finish(answer);
      unseen.drop(answer);
    }
  }

  #bodyWith({ messages, addedTools }: Pick<ModelCall<JsonObject>, 'messages' | 'addedTools'>): Body {
    const { api, body } = this.asked;
    const changed = messages === this.#plan.messages ? body : api.withMessages(body, messages);
    if (addedTools.length === 0) return changed;
    return { ...changed, tools: [...listIn(body.tools), ...addedTools.map(api.writeTool)] };
  }

  readonly #housekeep = async (chore: NativeRequest<JsonObject>): Promise<NativeAnswer<JsonObject>> => {
    const { api } = this.asked;
    const send = (maxOutputTokens: number | undefined): Promise<Answer> => {
      const body = api.forHousekeeping(this.#bodyWith(chore), { ...chore, maxOutputTokens });
      return this.transport.send(
        body,
        { ...chore.request, maxOutputTokens },
        { signal: chore.signal, isBackground: true },
      );
    };
    const answer = await send(chore.maxOutputTokens).catch((error: unknown) => {
      // Some APIs count the cap against the window, and the client's own has just been taken with this prompt.
      const { maxOutputTokens: taken = Infinity } = this.#plan;
      if (fieldsOf(error).kind !== 'overflow' || taken >= (chore.maxOutputTokens ?? 0)) throw error;
      return send(taken);
    });
    // A refusal ends normally, and its words are no summary.
    return toNativeAnswer(api, { ...answer, isWhole: answer.isWhole && !answer.message.refusal });
  };
}
