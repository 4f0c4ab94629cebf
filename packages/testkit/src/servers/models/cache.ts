import { createHash } from 'node:crypto';
import type { ModelServerOptions } from './types.js';

const MINUTE = 60_000;
/** How far before a mark an entry is looked for. */
const LOOK_BACK_BLOCKS = 20;

interface CachedBlock {
  text: string;
  /** Set if the block is marked. */
  ttlMs?: number;
}

/** A request as its API's prompt cache sees it. */
export interface CacheView {
  /** Requests share entries only if this is the same. */
  scope: string;
  blocks: CachedBlock[];
  /** Only marked prefixes are read and written. Otherwise every prefix is. */
  needsMarks?: boolean;
  chargesWrites?: boolean;
  /** The life of an unmarked prefix; five minutes if absent. */
  ttlMs?: number;
}

/** `context` is whatever else must be the same for the block to match. */
export function cachedBlock(block: object, context?: unknown): CachedBlock {
  const { cache_control: mark, ...content } = block as { cache_control?: { ttl?: string } };
  return { text: JSON.stringify([content, context]), ttlMs: mark && (mark.ttl === '1h' ? 60 : 5) * MINUTE };
}

/** A cache of exact prefixes. */
export class PromptCache {
  readonly #entries = new Map<string, { tokens: number; ttlMs: number; usedAt: number }>();

  constructor(private readonly options: NonNullable<ModelServerOptions['promptCache']>) {}

  /** Reads and writes for a request of `total` tokens, which are spread over its blocks by their length. */
  use(view: CacheView, total: number): { read: number; written: number } {
    const { minTokens = 1024, now = Date.now } = this.options;
    const hash = createHash('sha256').update(view.scope);
    const allChars = view.blocks.reduce((sum, { text }) => sum + text.length, 0);
    let chars = 0;
    const prefixes = view.blocks.map(({ text, ttlMs }) => {
      chars += text.length;
      return {
        key: hash.update(text).copy().digest('hex'),
        tokens: Math.round((total * chars) / allChars),
        ttlMs: view.needsMarks ? ttlMs : (view.ttlMs ?? 5 * MINUTE),
      };
    });

    let read = 0;
    let readEnd = 0;
    for (const [index, { key }] of prefixes.entries()) {
      const entry = this.#entries.get(key);
      const isInReach = prefixes.slice(index, index + LOOK_BACK_BLOCKS).some(({ ttlMs }) => ttlMs);
      if (!entry || !isInReach || now() - entry.usedAt > entry.ttlMs) continue;
      entry.usedAt = now();
      read = Math.min(entry.tokens, total);
      readEnd = index + 1;
    }
    let kept = read;
    for (const [index, { key, tokens, ttlMs }] of prefixes.entries()) {
      if (!ttlMs || tokens < minTokens || index + 1 === readEnd) continue;
      this.#entries.set(key, { tokens, ttlMs, usedAt: now() });
      if (index >= readEnd) kept = Math.max(kept, tokens);
    }
    return { read, written: view.chargesWrites ? kept - read : 0 };
  }
}
