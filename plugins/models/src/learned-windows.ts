import { createHash } from 'node:crypto';
import { z } from '@threadkeep/sdk';
import type { ModelsApi } from './settings.js';
import type { Target } from './target.js';

const LOG = 'models/windows';
const LOG_LIMITS = { maxBytes: 100_000, keepLines: 200 };
const LIFETIME_MS = 6 * 3_600_000;

const record = z.object({
  key: z.string(),
  window: z.int().positive(),
  /** Release 0.1 wrote none. It believed a single error, so its windows count as expired. */
  expiresAt: z.number().default(0),
  /** The window that the server gave for itself at the time. */
  advertised: z.number().optional(),
});
type Learned = z.output<typeof record>;

/** A learned window holds for one server and one configured window. Hashed, since a URL may hold a password. */
function keyOf({ name, provider, entry }: Target): string {
  const setup = JSON.stringify([provider.baseUrl, entry?.contextWindow, entry?.contextTokens]);
  return `${name}#${createHash('sha256').update(setup).digest('hex').slice(0, 12)}`;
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

  /** Undefined once it has expired, or the server advertises another window than it did then. */
  get(target: Target, advertised: number | undefined): number | undefined {
    const learned = this.#records.size > 0 ? this.#records.get(keyOf(target)) : undefined;
    if (!learned || learned.expiresAt <= this.api.clock.now()) return undefined;
    return advertised === undefined || advertised === learned.advertised ? learned.window : undefined;
  }

  set(target: Target, window: number, advertised: number | undefined): void {
    this.#save({ key: keyOf(target), window, advertised, expiresAt: this.api.clock.now() + LIFETIME_MS });
    this.api.log.warn(
      `${target.name} turns out to have a context window of ${window} tokens. That is tested again in ${LIFETIME_MS / 3_600_000} hours; to settle it, set its contextWindow in models.providers.`,
    );
  }

  forget(target: Target): void {
    const learned = this.#records.get(keyOf(target));
    if (learned) this.#save({ ...learned, expiresAt: 0 });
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
