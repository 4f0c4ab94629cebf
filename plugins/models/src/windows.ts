import { createHash } from 'node:crypto';
import { type ModelRequest, type Usage, z } from '@threadkeep/sdk';
import { promptTokens } from '@threadkeep/transcript';
import type { Failure } from './failure.js';
import type { ModelsApi } from './settings.js';
import type { Target } from './target.js';
import { TruncationWatch } from './truncation.js';

const LOG = 'models/windows';
const DEFAULT_WINDOW = 200_000;
/** Ollama picks 4k, 32k or 256k by the memory it finds. Too large a guess is corrected by the first truncation. */
const DEFAULT_OLLAMA_WINDOW = 32_768;

const record = z.object({ key: z.string(), window: z.int().positive() });

/** A learned window holds for one server and one configured window. Hashed, since a URL may hold a password. */
function keyOf({ name, provider, entry }: Target): string {
  const setup = JSON.stringify([provider.baseUrl, entry?.contextWindow, entry?.contextTokens]);
  return `${name}#${createHash('sha256').update(setup).digest('hex').slice(0, 12)}`;
}

/** Each model's context window: from what its server has shown, the config, the catalogue or a default. */
export class Windows {
  readonly #learned = new Map<string, number>();
  readonly #truncation = new TruncationWatch();
  #loading?: Promise<void>;

  constructor(private readonly api: ModelsApi) {}

  /** Call before reading. Storage may be set up after this plugin, so `setup` is too early. */
  load(): Promise<void> {
    this.#loading ??= this.#read().catch((err: unknown) =>
      this.api.log.warn({ err }, 'Cannot read the learned windows'),
    );
    return this.#loading;
  }

  async #read(): Promise<void> {
    for (const line of (await this.api.find('records')?.readLog(LOG)) ?? []) {
      const { data } = record.safeParse(line);
      if (data) this.#learned.set(data.key, data.window);
    }
  }

  /** The most that the server takes, if there is more to go on than a default. */
  known(target: Target): number | undefined {
    const learned = this.#learned.size > 0 ? this.#learned.get(keyOf(target)) : undefined;
    const configured = target.entry?.contextWindow;
    return configured && learned ? Math.min(configured, learned) : (learned ?? configured ?? target.catalogueWindow);
  }

  /** The most that the server is taken to accept. */
  assumed(target: Target): number {
    const fallback = target.provider.isOllama ? DEFAULT_OLLAMA_WINDOW : DEFAULT_WINDOW;
    return this.known(target) ?? target.entry?.contextTokens ?? fallback;
  }

  /** The most that sessions may use: the user's caps apply. */
  usable(target: Target): number {
    const caps = [target.entry?.contextTokens, this.api.config['agents.defaults'].contextTokens];
    return Math.min(this.assumed(target), ...caps.map((cap) => cap ?? Infinity));
  }

  /** Throws an overflow `Failure` if the answer was not based on the whole prompt. */
  checkAnswer(
    target: Target,
    request: ModelRequest,
    { usage, saysOllama }: { usage: Usage; saysOllama: boolean },
  ): void {
    const tokenizer = this.api.find('tokenizer');
    if (!tokenizer || target.provider.api !== 'openai-completions') return;
    const isOllama = saysOllama || target.provider.isOllama;
    const window = this.assumed(target);
    this.#truncation.check(
      { request, reported: promptTokens(usage), isOllama, window, windowIsGuess: !this.known(target) },
      tokenizer,
    );
  }

  /** Learns from a failed attempt. True if the same request should be sent again at once. */
  noteFailure(target: Target, _request: ModelRequest, { details }: Failure): boolean {
    if (details.window) this.#learn(target, details.window);
    return false;
  }

  #learn(target: Target, window: number): void {
    const key = keyOf(target);
    if (window === (this.#learned.get(key) ?? this.assumed(target))) return;
    this.#learned.set(key, window);
    this.api.log.warn(
      `${target.name} turns out to have a context window of ${window} tokens. If that changes, set its contextWindow in models.providers.`,
    );
    this.api.background('saving a learned window', async () =>
      this.api.find('records')?.appendLog(LOG, { key, window }),
    );
  }
}
