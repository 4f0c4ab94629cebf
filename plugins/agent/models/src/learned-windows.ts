import { createHash } from 'node:crypto';
import { z } from '@threadkeep/sdk';
import type { ModelsApi } from './settings.js';
import type { Target } from './target.js';

const LOG = 'models/windows';
const LOG_LIMITS = { maxBytes: 100_000, keepLines: 200 };
const LIFETIME_MS = 6 * 3_600_000;

const record = z.object({
  key: z.string(),
  /** The cache key of the only session that it holds for. It is also the end of `key`. */
  session: z.string().optional(),
  window: z.int().positive(),
  /** Release 0.1 wrote none. It believed a single error, so its windows count as expired. */
  expiresAt: z.number().default(0),
  /** The window that the server gave for itself at the time. */
  advertised: z.number().optional(),
});
type Learned = z.output<typeof record>;

/** A learned window holds for one server and one configured window. Hashed, since a URL may hold a password. */
function keyOf({ name, provider, entry }: Target, session = ''): string {
  const setup = JSON.stringify([provider.baseUrl, entry?.contextWindow, entry?.contextTokens]);
  return `${name}#${createHash('sha256').update(setup).digest('hex').slice(0, 12)}${session}`;
}

/** The windows that refusals and truncations have shown. They are stored, and they expire. */
export class LearnedWindows {
  readonly #records = new Map<string, Learned>();
  #loading?: Promise<void>;

  constructor(private readonly api: ModelsApi) {}

  /** Call before reading. Storage may be set up after this plugin, so `setup` is too early. */
  load(): Promise<void> {
    this.#loading ??= this.#read().catch((err: unknown) =>
      this.api.log.warn({ err }, 'Cannot read the learned windows'),
    );
    return this.#loading;
  }

  /** The smaller of the model's and the session's own. */
  get(target: Target, advertised: number | undefined, session?: string): number | undefined {
    if (this.#records.size === 0) return undefined;
    const windows = [keyOf(target), keyOf(target, session)]
      .map((key) => this.#records.get(key))
      .flatMap((learned) => (learned && this.#holds(learned, advertised) ? [learned.window] : []));
    return windows.length > 0 ? Math.min(...windows) : undefined;
  }

  /** Whether a session other than this one has met the same window. */
  hasWitness(target: Target, window: number, advertised: number | undefined, session: string): boolean {
    return this.#of(target).some(
      (learned) => learned.session !== session && learned.window === window && this.#holds(learned, advertised),
    );
  }

  /** Without a session, it holds for all of them. */
  set(target: Target, window: number, advertised: number | undefined, session?: string): void {
    const now = this.api.clock.now();
    for (const { key, expiresAt } of this.#records.values()) if (expiresAt <= now) this.#records.delete(key);
    this.#save({ key: keyOf(target, session), session, window, advertised, expiresAt: now + LIFETIME_MS });
    this.api.log.warn(
      `${target.name} turns out to have a context window of ${window} tokens${session ? ' for one session' : ''}. That is tested again in ${LIFETIME_MS / 3_600_000} hours; to settle it, set its contextWindow in models.providers.`,
    );
  }

  /** Ends every window, of any session, that an answered prompt has shown to be too small. */
  forgetBelow(target: Target, tokens: number): void {
    for (const learned of this.#of(target)) {
      if (learned.window < tokens && learned.expiresAt > 0) this.#save({ ...learned, expiresAt: 0 });
    }
  }

  #of(target: Target): Learned[] {
    if (this.#records.size === 0) return [];
    const prefix = keyOf(target);
    return [...this.#records.values()].filter(({ key }) => key.startsWith(prefix));
  }

  /** False once it has expired, or the server advertises another window than it did then. */
  #holds(learned: Learned, advertised: number | undefined): boolean {
    return learned.expiresAt > this.api.clock.now() && (advertised === undefined || advertised === learned.advertised);
  }

  async #read(): Promise<void> {
    for (const line of (await this.api.find('records')?.readLog(LOG)) ?? []) {
      const { data } = record.safeParse(line);
      if (data) this.#records.set(data.key, data);
    }
  }

  #save(learned: Learned): void {
    this.#records.set(learned.key, learned);
    this.api.background('saving a learned window', async () => {
      const records = this.api.find('records');
      await records?.appendLog(LOG, learned);
      await records?.trimLog(LOG, LOG_LIMITS);
    });
  }
}
