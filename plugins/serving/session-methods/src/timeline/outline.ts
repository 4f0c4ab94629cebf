import type { CompactionResult, Entry, Message, PlacedEntry } from '@threadkeep/sdk';
import { applyTrim, entryMessage, isInjected, isInterrupted, promptTokens, trimsIn } from '@threadkeep/transcript';
import { isItem } from './items.js';
import { markOf, Marks } from './marks.js';

/** The size of the context at one item of the conversation. */
export interface Point {
  index: number;
  time: number;
  tokens: number;
}

/** A compaction, and the items from `from` up to `to` that it took out of the context. */
export interface CompactionMark
  extends Partial<Pick<CompactionResult, 'provider' | 'reason' | 'degraded' | 'tokensAfter'>> {
  id: string;
  index: number;
  tokensBefore: number;
  from: number;
  to: number;
}

/** The shape of one conversation, without its text. Its items, which are messages, compactions and flushes, are numbered from 0. */
export class Outline {
  readonly places: { transcriptId: string; position: number }[] = [];
  readonly points: Point[] = [];
  readonly compactions: CompactionMark[] = [];
  readonly flushes: number[] = [];
  readonly marks = new Marks();
  /** By entry id: its item, or else the next one. */
  readonly indexes = new Map<string, number>();
  /** Some sizes were not reported by a provider. */
  isEstimated = false;
  #tokens: number;
  /** The messages since the last answer, by entry id. */
  readonly #uncounted = new Map<string, Message>();

  constructor(
    private readonly overhead: number,
    private readonly count: (message: Message) => number,
  ) {
    this.#tokens = overhead;
  }

  add(transcriptId: string, { entry, position }: PlacedEntry): void {
    // A successor file repeats its parent's last entries.
    if (this.indexes.has(entry.id)) return;
    const index = this.places.length;
    const mark = markOf(entry);
    const message = entryMessage(entry);
    this.indexes.set(entry.id, index);
    this.marks.add(entry);
    if (mark?.kind === 'flush') this.flushes.push(index);
    if (isItem(entry)) this.places.push({ transcriptId, position });
    if (entry.type === 'compaction') this.#compacted(entry, index);
    else if (message) this.#measure(entry, message, index);
    for (const [id, trim] of trimsIn(entry)) {
      const result = this.#uncounted.get(id);
      if (result?.role === 'toolResult' && !trim.content) this.#uncounted.set(id, applyTrim(result, trim));
    }
  }

  #measure({ id, timestamp }: Entry, message: Message, index: number): void {
    const reported = message.role === 'assistant' && !message.usage?.isCostOnly ? promptTokens(message.usage) : 0;
    this.#uncounted.set(id, message);
    // Only a completed model response gives a data point. Injected notes and failed calls do not.
    if (message.role !== 'assistant' || isInjected(message) || isInterrupted(message)) return;
    this.isEstimated ||= reported === 0;
    this.#tokens =
      reported > 0
        ? reported + (message.usage.output ?? 0)
        : [...this.#uncounted.values()].reduce((sum, each) => sum + this.count(each), this.#tokens);
    this.#uncounted.clear();
    this.points.push({ index, time: Date.parse(timestamp) || 0, tokens: this.#tokens });
  }

  #compacted(
    { id, summary, tokensBefore, details, firstKeptEntryId, timestamp }: Extract<Entry, { type: 'compaction' }>,
    index: number,
  ): void {
    const { provider, reason, degraded, tokensAfter } = (details ?? {}) as Partial<CompactionResult>;
    const from = this.compactions.at(-1)?.to ?? 0;
    const to = this.indexes.get(firstKeptEntryId) ?? index;
    this.compactions.push({ id, index, provider, reason, degraded, tokensBefore, tokensAfter, from, to });
    this.#tokens =
      tokensAfter ?? this.overhead + this.count({ role: 'compactionSummary', summary, tokensBefore, timestamp: 0 });
    this.#uncounted.clear();
    const time = Date.parse(timestamp) || 0;
    if (tokensAfter !== undefined)
      this.points.push({ index, time, tokens: tokensBefore }, { index, time, tokens: tokensAfter });
  }
}

/** At most about `most` points, with each stretch's peak and trough. */
export function thin(points: readonly Point[], most: number): Point[] {
  if (points.length <= most) return [...points];
  const size = Math.ceil((2 * points.length) / most);
  const kept = new Set<Point>();
  for (let start = 0; start < points.length; start += size) {
    const stretch = points.slice(start, start + size).sort((a, b) => a.tokens - b.tokens);
    kept.add(stretch[0]!).add(stretch.at(-1)!);
  }
  return [...kept.add(points.at(-1)!)].sort((a, b) => a.index - b.index || b.tokens - a.tokens);
}
