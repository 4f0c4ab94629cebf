import type { ModelInfo, ModelRequest, Usage } from '@threadkeep/sdk';
import { countPrompt, promptTokens } from '@threadkeep/transcript';
import type { Discovery } from './discovery.js';
import { Failure } from './failure.js';
import { LearnedWindows } from './learned-windows.js';
import type { ModelsApi } from './settings.js';
import { StatedLimits } from './stated-limits.js';
import type { Target } from './target.js';
import { TruncationWatch } from './truncation.js';

const DEFAULT_WINDOW = 200_000;
/** Ollama picks 4k, 32k or 256k by the memory it finds. The guess lasts until the model is loaded. */
const DEFAULT_OLLAMA_WINDOW = 32_768;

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
  readonly #learned: LearnedWindows;
  readonly #limits = new StatedLimits();
  readonly #truncation = new TruncationWatch();

  constructor(
    private readonly api: ModelsApi,
    private readonly discovery: Discovery,
  ) {
    this.#learned = new LearnedWindows(api);
  }

  /** Call before reading a window. */
  load(): Promise<void> {
    return this.#learned.load();
  }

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
    this.#learned.forgetBelow(target, answered);
  }

  /** Learns from a failed attempt. */
  noteFailure(target: Target, request: ModelRequest, { kind, details }: Failure): Lesson {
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
    const verdict = this.#limits.judge(target.name, { request, limit, neededTokens });
    if (verdict !== 'believe') return { resend: verdict === 'resend' };
    this.#learnFromRefusal(target, limit, session);
    return { window: limit };
  }

  #window(target: Target, session?: string): Window {
    const { entry, provider, catalogueWindow } = target;
    const { window: advertised, software, trainedWindow = Infinity } = this.discovery.report(target);
    const learned = this.#learned.get(target, advertised, session);
    if (learned && learned < (entry?.contextWindow ?? Infinity)) return { tokens: learned, source: 'learned' };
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

  #learn(target: Target, window: number): void {
    this.#learned.set(target, window, this.discovery.report(target).window);
  }

  /**
   * One session's refusals shrink no other session. A request without a session, such as a staged summary,
   * may be the same session's again, so it is no second witness.
   */
  #learnFromRefusal(target: Target, window: number, session: string | undefined): void {
    const { window: advertised } = this.discovery.report(target);
    const isShared =
      window === advertised || (session && this.#learned.hasWitness(target, window, advertised, session));
    if (isShared) this.#learn(target, window);
    else if (session) this.#learned.set(target, window, advertised, session);
  }

  #count(request: ModelRequest): number {
    const tokenizer = this.api.find('tokenizer');
    if (tokenizer) return countPrompt(request, tokenizer);
    return JSON.stringify([request.system, request.tools, request.messages]).length / 4;
  }
}
