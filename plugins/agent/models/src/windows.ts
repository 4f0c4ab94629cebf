import { createHash } from 'node:crypto';
import type { ModelInfo, ModelRequest, Usage } from '@threadkeep/sdk';
import { countPrompt, promptTokens } from '@threadkeep/transcript';
import type { Discovery } from './discovery.js';
import { Failure } from './failure.js';
import type { ModelsApi } from './settings.js';
import { StatedLimits } from './stated-limits.js';
import type { Fact, LearnedStore } from './store.js';
import type { Target } from './target.js';
import { TruncationWatch } from './truncation.js';

const DEFAULT_WINDOW = 200_000;
/** Ollama picks 4k, 32k or 256k by the memory it finds. The guess lasts until the model is loaded. */
const DEFAULT_OLLAMA_WINDOW = 32_768;

/** A learned window holds for one server and one configured window. Hashed, since a URL may hold a password. */
function windowKey({ name, provider, entry }: Target, session = ''): string {
  const setup = JSON.stringify([provider.baseUrl, entry?.contextWindow, entry?.contextTokens]);
  return `${name}#${createHash('sha256').update(setup).digest('hex').slice(0, 12)}${session}`;
}

/** False once the server advertises another window than it did when this one was learned. */
const isCurrent = (learned: Fact<'window'>, advertised: number | undefined): boolean =>
  advertised === undefined || advertised === learned.advertised;

/** A context window, and where it comes from. */
export interface Window {
  tokens: number;
  source: NonNullable<ModelInfo['windowSource']>;
}

/** What follows from a failed attempt. */
export interface Lesson {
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
  noteFailure(target: Target, request: ModelRequest, { kind, details }: Failure, canResend: boolean = true): Lesson {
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
