// Each model's context window, and the one rule for believing an error that states another.
import type { ModelInfo, ModelRequest, Usage } from '@threadkeep/sdk';
import { countPrompt, promptTokens } from '@threadkeep/transcript';
import { hashOf } from '@threadkeep/util';
import { Failure } from '../call/failure.js';
import type { Target } from '../config/target.js';
import type { Discovery } from '../servers/discovery.js';
import type { ModelsApi } from '../settings.js';
import { type Fact, type LearnedStore, recent } from './store.js';
import { TruncationWatch } from './truncation.js';

/** How much more than our estimate a server may have counted. */
const COUNT_MARGIN = 1.5;

/** By content, since each attempt at a request may be a new object. */
const idOf = (model: string, { cache, messages }: ModelRequest): string =>
  hashOf(model, cache?.key, messages.length, messages.at(-1));

/** An error that gives a window below the one in use. */
interface Refusal {
  request: ModelRequest;
  limit: number;
  /** An estimate for the prompt and the longest answer that the request allows. */
  neededTokens: number;
  canResend: boolean;
}

/**
 * Decides when to believe a smaller window that an error states. The session shrinks
 * to it, and one error can come from a single bad backend or quote what a user wrote.
 */
class StatedLimits {
  /** The requests that are being sent a second time. */
  readonly #resent = recent<true>();
  /** By model, the largest prompt that was answered. */
  readonly #largestAnswered = recent<number>();
  /** By model, a doubtful limit that only one request has met. */
  readonly #disputed = recent<number>();

  noteAnswer(model: string, request: ModelRequest, promptTokens: number): void {
    if (this.#resent.size > 0) this.#resent.delete(idOf(model, request));
    this.#largestAnswered.set(model, Math.max(promptTokens, this.#largestAnswered.get(model) ?? 0));
    if (promptTokens > (this.#disputed.get(model) ?? Infinity)) this.#disputed.delete(model);
  }

  judge(model: string, { request, limit, neededTokens, canResend }: Refusal): 'resend' | 'believe' | 'ignore' {
    const id = idOf(model, request);
    if (canResend && !this.#resent.delete(id)) {
      this.#resent.set(id, true);
      return 'resend';
    }
    // The limit does not explain why this request was refused.
    if (neededTokens * COUNT_MARGIN <= limit) return 'ignore';
    // The server may have changed or may count more than we do, or the error is wrong. A second request tells which.
    const isDoubtful = neededTokens <= limit || (this.#largestAnswered.get(model) ?? 0) > limit;
    if (isDoubtful && this.#disputed.get(model) !== limit) {
      this.#disputed.set(model, limit);
      return 'ignore';
    }
    this.#disputed.delete(model);
    this.#largestAnswered.delete(model);
    return 'believe';
  }
}

const DEFAULT_WINDOW = 200_000;
/** Ollama picks 4k, 32k or 256k by the memory it finds. The guess lasts until the model is loaded. */
const DEFAULT_OLLAMA_WINDOW = 32_768;

/** A learned window holds for one server and one configured window. Hashed, since a URL may hold a password. */
function windowKey({ name, provider, entry }: Target, session = ''): string {
  return `${name}#${hashOf(provider.baseUrl, entry?.contextWindow, entry?.contextTokens).slice(0, 12)}${session}`;
}

/** False once the server advertises another window than it did when this one was learned. */
const isCurrent = (learned: Fact<'window'>, advertised: number | undefined): boolean =>
  advertised === undefined || advertised === learned.advertised;

/** A context window, and where it comes from. */
interface Window {
  tokens: number;
  source: NonNullable<ModelInfo['windowSource']>;
}

/** What follows from a failed attempt. */
interface Verdict {
  /** The same request should be sent again at once. */
  resend?: boolean;
  /** The window that the error stated, if it is confirmed. */
  window?: number;
}

/**
 * Each model's context window: from the config, its server's word or behaviour, the catalogue or a guess.
 * A `session` is the cache key of a session's requests.
 */
export class Windows {
  readonly #limits = new StatedLimits();
  readonly #truncation = new TruncationWatch();

  constructor(
    private readonly api: ModelsApi,
    private readonly discovery: Discovery,
    private readonly store: LearnedStore,
  ) {}

  /** The most that the server is taken to accept. */
  assumed(target: Target, session?: string): number {
    return this.#window(target, session).tokens;
  }

  /** The most that sessions may use: the user's caps apply. */
  usable(target: Target, session?: string): Window {
    const window = this.#window(target, session);
    const caps = [target.entry?.contextTokens, this.api.config['agents.defaults'].contextTokens];
    const cap = Math.min(...caps.map((tokens) => tokens ?? Infinity));
    const isCapped = cap < window.tokens || (window.source === 'guess' && cap === window.tokens);
    return isCapped ? { tokens: cap, source: 'config' } : window;
  }

  /** Throws an overflow `Failure` if the answer was not based on the whole prompt. */
  checkAnswer(
    target: Target,
    request: ModelRequest,
    { usage, saysOllama }: { usage: Usage; saysOllama: boolean },
  ): void {
    const reported = usage.isCostOnly ? 0 : promptTokens(usage);
    this.discovery.noteAnswer(target);
    this.#checkTruncation(target, request, reported, saysOllama);
    // Some servers make their sizes up, so our own count must agree.
    const answered = Math.min(reported, this.#count(request));
    this.#limits.noteAnswer(target.name, request, answered);
    if (answered > this.assumed(target, request.cache?.key)) this.discovery.expire(target);
    for (const learned of this.store.list('window', windowKey(target)))
      if (learned.window < answered) this.store.set('window', { ...learned, expiresAt: 0 });
  }

  /** @param canResend False for a caller's own request, which only the caller can send again. */
  noteFailure(target: Target, request: ModelRequest, { kind, details }: Failure, canResend: boolean = true): Verdict {
    // The server may have been restarted with another window.
    if (kind === 'overflow' || kind === 'unreachable') this.discovery.expire(target);
    const { window: limit } = details;
    if (!limit) return {};
    const session = request.cache?.key;
    const assumed = this.assumed(target);
    if (limit === assumed || limit === this.assumed(target, session)) return { window: limit };
    if (limit > assumed) {
      if (!target.entry?.contextWindow) this.#learn(target, limit);
      return {};
    }
    // Servers count up to a few times more than we do, and most say how much.
    const counted = this.#count(request);
    const prompt = Math.max(counted, Math.min(details.prompt ?? 0, 4 * counted));
    const neededTokens = prompt + (request.maxOutputTokens ?? target.entry?.maxTokens ?? 0);
    const verdict = this.#limits.judge(target.name, { request, limit, neededTokens, canResend });
    if (verdict !== 'believe') return { resend: verdict === 'resend' };
    this.#learnFromRefusal(target, limit, session);
    return { window: limit };
  }

  #window(target: Target, session?: string): Window {
    const { entry, provider, catalogueWindow } = target;
    const { window: advertised, software, trainedWindow = Infinity } = this.discovery.report(target);
    const learned = Math.min(
      ...[windowKey(target), windowKey(target, session)].map((key) => {
        const fact = this.store.get('window', key);
        return fact && isCurrent(fact, advertised) ? fact.window : Infinity;
      }),
    );
    if (learned < (entry?.contextWindow ?? Infinity)) return { tokens: learned, source: 'learned' };
    if (entry?.contextWindow) return { tokens: entry.contextWindow, source: 'config' };
    if (advertised) return { tokens: advertised, source: 'server' };
    if (catalogueWindow && !software) return { tokens: catalogueWindow, source: 'catalogue' };
    const preset = provider.isOllama || software === 'ollama' ? DEFAULT_OLLAMA_WINDOW : DEFAULT_WINDOW;
    return { tokens: Math.min(entry?.contextTokens ?? preset, trainedWindow), source: 'guess' };
  }

  #checkTruncation(target: Target, request: ModelRequest, reported: number, saysOllama: boolean): void {
    const tokenizer = this.api.find('tokenizer');
    if (!tokenizer || target.provider.api !== 'openai-completions') return;
    const { software, window: advertised } = this.discovery.report(target);
    // llama.cpp refuses what does not fit, so a prompt above its window means that the window has grown.
    if (software === 'llama.cpp') return;
    const isOllama = saysOllama || target.provider.isOllama || software === 'ollama';
    const { tokens: window, source } = this.#window(target, request.cache?.key);
    const windowIsGuess = source === 'guess' || source === 'learned';
    const cut = this.#truncation.check({ request, reported, isOllama, window, windowIsGuess }, tokenizer);
    if (!cut) return;
    if (!isOllama) throw cut;
    // Ollama cuts the same prompt in the same way, so resending would test nothing. Its own word beats an inference.
    if (!advertised && cut.details.window && cut.details.window !== window) this.#learn(target, cut.details.window);
    throw new Failure('overflow', cut.message);
  }

  /** Without a session, it holds for all of them. */
  #learn(target: Target, window: number, session?: string): void {
    const { window: advertised } = this.discovery.report(target);
    this.store.set('window', { key: windowKey(target, session), session, window, advertised });
    this.api.log.warn(
      `${target.name} turns out to have a context window of ${window} tokens${session ? ' for one session' : ''}. That is tested again in 6 hours; to settle it, set its contextWindow.`,
    );
  }

  /**
   * One session's refusals shrink no other session. A request without a session, such as a staged summary,
   * may be the same session's again, so it is no second witness.
   */
  #learnFromRefusal(target: Target, window: number, session: string | undefined): void {
    const { window: advertised } = this.discovery.report(target);
    const isWitness = (learned: Fact<'window'>): boolean =>
      learned.session !== session && learned.window === window && isCurrent(learned, advertised);
    if (window === advertised || (session && this.store.list('window', windowKey(target)).some(isWitness)))
      this.#learn(target, window);
    else if (session) this.#learn(target, window, session);
  }

  #count(request: ModelRequest): number {
    const tokenizer = this.api.find('tokenizer');
    if (tokenizer) return countPrompt(request, tokenizer);
    return JSON.stringify([request.system, request.tools, request.messages]).length / 4;
  }
}
