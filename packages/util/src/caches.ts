import { AsyncLocalStorage } from 'node:async_hooks';
import { getHeapStatistics } from 'node:v8';
import { LRUCache } from 'lru-cache';

const MIB = 2 ** 20;
const MINUTE = 60_000;
const SINCE_LAST_USE = { updateAgeOnGet: true, ttlResolution: 0 };

const SHARED = { maxSize: 64 * MIB, maxEntrySize: 16 * MIB, ttl: 60 * MINUTE };
const LATEST = {
  max: 8,
  maxSize: Math.min(512 * MIB, Math.floor(getHeapStatistics().heap_size_limit / 4)),
  ttl: 15 * MINUTE,
};

const outsideAnyCall = AsyncLocalStorage.snapshot();

/**
 * Has a cache drop what has expired, for as long as the cache lives, without keeping the process alive.
 * The library's `ttlAutopurge` starts a timer in each call, which would keep that call's async context in memory.
 */
export function swept<Cache extends { purgeStale(): unknown }>(cache: Cache): Cache {
  const weak = new WeakRef(cache);
  const sweep = (): unknown => weak.deref()?.purgeStale() ?? clearInterval(timer);
  const timer: NodeJS.Timeout = outsideAnyCall(() => setInterval(sweep, MINUTE).unref());
  return cache;
}

/**
 * Keeps what was read of sessions, bounded in bytes and in time. All sessions share a small budget, so that finished
 * ones cannot pile up. A conversation with many photos would not fit in that, and would be read again for every
 * commit, so the few latest sessions with files have a large budget besides.
 */
export class SessionCache<Value extends object> {
  readonly #shared = swept(new LRUCache<string, Value>({ ...SHARED, ...SINCE_LAST_USE }));
  readonly #latest = swept(new LRUCache<string, Value>({ ...LATEST, ...SINCE_LAST_USE }));

  get(key: string): Value | undefined {
    const shared = this.#shared.get(key);
    return this.#latest.get(key) ?? shared;
  }

  /** @param fileBytes The part of `bytes` that is files. */
  set(key: string, value: Value, bytes: number, fileBytes: number): void {
    // The caches measure a value only when it is new.
    this.delete(key);
    // Files count double, since they are quicker to read again than text is to count.
    const size = Math.ceil(bytes + fileBytes) + 1024;
    this.#shared.set(key, value, { size });
    // A session that outgrows even the large budget has that to itself.
    if (fileBytes > 0 || size > SHARED.maxEntrySize)
      this.#latest.set(key, value, { size: Math.min(Math.ceil(bytes) + 1, LATEST.maxSize) });
  }

  delete(key: string): void {
    this.#shared.delete(key);
    this.#latest.delete(key);
  }

  keys(): string[] {
    return [...this.#shared.keys(), ...this.#latest.keys()];
  }
}

/** `make`, called once for each object. The result is kept for as long as the object lives. */
export function memoized<Key extends object, Value>(make: (key: Key) => Value): (key: Key) => Value {
  const made = new WeakMap<Key, Value>();
  return (key) => {
    if (!made.has(key)) made.set(key, make(key));
    return made.get(key) as Value;
  };
}
