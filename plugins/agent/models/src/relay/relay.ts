import type { ChatAnswer, ChatCall, ChatFailure, ChatOptions } from '@threadkeep/sdk';
import { assistantMessage } from '@threadkeep/transcript';
import { diagnose } from '../diagnose.js';
import { Failure, toModelError } from '../failure.js';
import type { LocalServers } from '../local-servers.js';
import type { ModelsApi } from '../settings.js';
import type { Target } from '../target.js';
import type { Windows } from '../windows.js';
import { ReplyReader } from './reply.js';

/** How long a server may send nothing but keep-alives. */
const LONGEST_WAIT_MS = 30 * 60_000;
const SHORTEST_SECRET = 8;
/** OpenAI quotes both ends of a key that it rejects. */
const MASKED_KEY = /[\w-]{0,20}\*{4,}[\w-]{1,8}/g;
const CONNECTION_CLOSED = new Set(['UND_ERR_SOCKET', 'ECONNRESET', 'EPIPE']);
const RECONNECTS = 2;

/** A server may close a pooled connection just as it is used again, as llama.cpp does after each stream. */
async function fetchReconnecting(url: string, init: RequestInit): Promise<Response> {
  for (let failures = 0; ; failures++) {
    try {
      return await fetch(url, init);
    } catch (error) {
      const { code = '' } = ((error as Error).cause ?? {}) as NodeJS.ErrnoException;
      if (failures >= RECONNECTS || !CONNECTION_CLOSED.has(code)) throw error;
    }
  }
}

/** OpenAI's own server takes chat completions too. One that cannot be called is left to `complete`, which says why. */
function speaksChat({ provider: { api, isOpenAi, lacksKey, baseUrl } }: Target): boolean {
  const isChat = api === 'openai-completions' || (api === 'openai-responses' && isOpenAi);
  return isChat && !lacksKey && /^https?:/i.test(baseUrl) && URL.canParse(baseUrl);
}

/** OpenAI's newer models refuse chat completions only when they are to reason and have tools. */
const kindOfCall = ({ name }: Target, { body, request }: ChatCall): string =>
  `${name} ${request.tools.length > 0} ${body.reasoning_effort === 'none'}`;

function bodyText({ body, verbatim, request }: ChatCall, target: Target, addsUsage: boolean): string {
  const fields: Record<string, unknown> = { ...body, model: target.id };
  if (addsUsage) fields.stream_options = { ...(body.stream_options as object), include_usage: true };
  if (request.maxOutputTokens && !body.max_tokens && !body.max_completion_tokens) {
    const usualField = target.provider.isOpenAi ? 'max_completion_tokens' : 'max_tokens';
    fields[target.compat.maxTokensField ?? usualField] = request.maxOutputTokens;
  }
  const members = Object.entries(fields)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => `${JSON.stringify(name)}:${verbatim?.get(name) ?? JSON.stringify(value)}`);
  return `{${members.join(',')}}`;
}

/** Sends a caller's own chat completions, under the same watch over windows and local servers as our calls. */
export class Relay {
  readonly #sentToResponses = new Set<string>();
  readonly #refusingUsage = new Set<string>();

  constructor(
    private readonly api: ModelsApi,
    private readonly windows: Windows,
    private readonly localServers: LocalServers,
  ) {}

  async send(target: Target, call: ChatCall, { onPart, ...options }: ChatOptions): Promise<ChatAnswer | undefined> {
    if (!speaksChat(target) || this.#sentToResponses.has(kindOfCall(target, call))) return undefined;
    const { request } = call;
    await this.api.find('tokenizer')?.prime?.(request.messages);
    let answer: ChatAnswer | undefined;
    let hasPassedOn = false;
    let failure: unknown;
    await this.localServers.send(target, request, options, async ({ signal, onText }) => {
      // A call that llama.cpp crowded out is made again, which would repeat what the caller has seen.
      if (hasPassedOn) throw failure;
      answer = await this.#untilAnswered(target, call, () => hasPassedOn, {
        signal,
        onPart(part) {
          hasPassedOn = onPart !== undefined;
          onText?.('');
          onPart?.(part);
        },
      }).catch((error: unknown) => {
        failure = error;
        throw error;
      });
      const usage = answer && { usage: answer.usage };
      return assistantMessage(request.model, { content: [], stopReason: 'stop', timestamp: 0, ...usage });
    });
    return answer;
  }

  async #untilAnswered(
    target: Target,
    call: ChatCall,
    hasPassedOn: () => boolean,
    options: ChatOptions,
  ): Promise<ChatAnswer | undefined> {
    const { body, request } = call;
    const redact = (text: string): string => this.#redact(target, text);
    for (;;) {
      const hidesUsage = this.#addsUsage(target, call);
      let reader: ReplyReader | undefined;
      try {
        const reading = { hidesUsage, hasOneChoice: (body.n ?? 1) === 1, redact, onPart: options.onPart };
        const { completion, rest } = await this.#post(
          target,
          bodyText(call, target, hidesUsage),
          options,
          (response) => {
            reader = new ReplyReader(response, reading);
            return reader;
          },
        );
        const usage = completion.usage(target);
        this.windows.checkAnswer(target, request, { usage, saysOllama: completion.saysOllama });
        return { message: completion.message, isWhole: completion.isWhole, usage, rest };
      } catch (error) {
        options.signal?.throwIfAborted();
        const failure = diagnose(error, target, this.api.clock.now());
        const lesson = this.windows.noteFailure(target, request, failure);
        if (!hasPassedOn()) {
          if (lesson.resend) continue;
          const isInvalid = failure.kind === 'invalid_request';
          if (isInvalid && hidesUsage && failure.details.blames?.includes('stream_options')) {
            this.#refusingUsage.add(target.name);
            continue;
          }
          if (isInvalid && failure.details.blames?.includes('chat completions')) {
            this.#sentToResponses.add(kindOfCall(target, call));
            return undefined;
          }
        }
        const explained: ChatFailure = toModelError(failure, target, redact, { contextWindow: lesson.window });
        if (reader?.isRefusal) explained.rest = reader.rest;
        throw explained;
      }
    }
  }

  /** One HTTP request, given up when the server stays silent or never says anything. */
  async #post(
    { provider }: Target,
    body: string,
    { signal }: ChatOptions,
    readerFor: (response: Response) => ReplyReader,
  ): Promise<ReplyReader> {
    const request = new AbortController();
    const giveUp = (): void => request.abort(new Failure('unreachable', 'the server stopped responding'));
    const silence = setTimeout(giveUp, this.api.options.stallTimeoutMs);
    const idleness = setTimeout(giveUp, LONGEST_WAIT_MS);
    try {
      const headers = new Headers({ 'content-type': 'application/json' });
      if (provider.apiKey) headers.set('authorization', `Bearer ${provider.apiKey}`);
      for (const [name, value] of Object.entries(provider.headers ?? {})) headers.set(name, value);
      const response = await fetchReconnecting(`${provider.baseUrl}/chat/completions`, {
        method: 'POST',
        headers,
        body,
        // A redirect would take the key and the conversation to a host that nobody configured.
        redirect: 'manual',
        signal: signal ? AbortSignal.any([signal, request.signal]) : request.signal,
      });
      const reader = readerFor(response);
      await reader.read(() => {
        silence.refresh();
        if (reader.completion.hasOutput) idleness.refresh();
      });
      return reader;
    } finally {
      request.abort();
      clearTimeout(silence);
      clearTimeout(idleness);
    }
  }

  /** A stream reports its usage only if it is asked to. OpenRouter's always does. */
  #addsUsage({ name, compat, provider }: Target, { body }: ChatCall): boolean {
    const isAsked = (body.stream_options as { include_usage?: unknown } | null | undefined)?.include_usage === true;
    const canAsk = compat.supportsUsageInStreaming !== false && !this.#refusingUsage.has(name);
    return body.stream === true && !isAsked && canAsk && !provider.isOpenRouter;
  }

  /** The caller is to learn neither the provider's credentials nor its address. */
  #redact({ provider }: Target, text: string): string {
    const { host, hostname } = new URL(provider.baseUrl);
    const secrets = Object.values(provider.headers ?? {}).filter(({ length }) => length >= SHORTEST_SECRET);
    // A name without a dot may be an ordinary word.
    const addresses = [provider.baseUrl, ...[host, hostname].filter((name) => /[.:]/.test(name))];
    const clean = this.api.redact(text).replace(MASKED_KEY, '[redacted]');
    return [...secrets, ...addresses].reduce((rest, secret) => rest.replaceAll(secret, '[redacted]'), clean);
  }
}
