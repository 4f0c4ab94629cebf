// The `recall` slot. A turn is waiting, so all that takes time is done beforehand, when something leaves the context.
import {
  type IndexedTranscript,
  messageOf,
  type Recall,
  type RecalledPassage,
  type RecallQuery,
  type Snapshot,
} from '@threadkeep/sdk';
import { isRewrite, isScreening, outgoingItems } from '@threadkeep/transcript';
import { swept, within } from '@threadkeep/util';
import { LRUCache } from 'lru-cache';
import type { Hit } from './hits.js';
import { Lineage } from './lineage.js';
import { TOOL_NAMES } from './messages.js';
import { parseQuery } from './query.js';
import { screenHits } from './screened.js';
import type { Indexes } from './search.js';
import type { RecallApi } from './settings.js';

/** A short history is indexed in a moment, even just after a start. A long one that is not ready is not waited for. */
const WAIT_MS = { short: 750, long: 20 };
const SHORT_HISTORY_BYTES = 2 ** 20;
/** The size is in entries. */
const REMEMBERED = { max: 1000, maxSize: 500_000, ttl: 6 * 3_600_000, updateAgeOnGet: true };

/** What a search needs, as of the last time that something left a session's context. */
interface Prepared {
  version: string;
  lineage: Lineage;
  ready: Promise<{ summarised: ReadonlySet<string>; scope: IndexedTranscript[] } | undefined>;
}

const CUT = '[cut here]';

/** Half of a number or a name would be read as all of it. */
function inWholeWords({ text, offset, length }: Hit): string {
  const fromStart = offset > 0 ? text.replace(/^[!-~]*/, CUT) : text;
  return offset + text.length < length ? fromStart.replace(/(?<![!-~])[!-~]*$/, CUT) : fromStart;
}

export class OutOfView implements Recall {
  readonly #prepared = swept(new LRUCache<string, Prepared>(REMEMBERED));

  constructor(
    private readonly api: RecallApi,
    private readonly indexes: Indexes,
    private readonly closing: AbortSignal,
  ) {}

  async outOfView({ session, route, text, ...limits }: RecallQuery): Promise<RecalledPassage[]> {
    const { api, closing: signal } = this;
    if (route.confined || !api.allowsTool(TOOL_NAMES.search, route)) return [];
    const { lineage, ready } = this.prepare(session);
    const prepared = await within(session.bytes <= SHORT_HISTORY_BYTES ? WAIT_MS.short : WAIT_MS.long, ready);
    if (!prepared) return [];

    const context = outgoingItems(session.branch);
    lineage.noteContext(context);
    const shapes = new Map(context.map(({ entry, trim }) => [entry.id, trim?.show]));
    const isOnBranch = (id: string): boolean => shapes.has(id) || prepared.summarised.has(id);
    const isOutOfView = (id: string): boolean =>
      !lineage.withheld.has(id) &&
      !lineage.isReplaced(id, isOnBranch) &&
      (shapes.has(id) ? shapes.get(id) === 'stub' : prepared.summarised.has(id));
    try {
      const request = { text, sessions: { key: session.key }, indexed: prepared.scope, ...limits, signal };
      const found = await this.indexes.useUsual((searcher) =>
        searcher.search({ ...request, except: { has: (id) => !isOutOfView(id) } }),
      );
      const hits = await screenHits(
        api,
        { session, route, results: lineage.results, removals: lineage.removals },
        text,
        found,
      );
      const { perQuery, perRareWord } = found.scale;
      // No tap has seen a call's words, so they are given only where none would change them.
      const isUnscreened = !isScreening(api) && lineage.removals.size === 0;
      const isQuotable = (call: { entryId: string }): boolean => isUnscreened && !lineage.withheld.has(call.entryId);
      const callOf = (id: string): string | undefined => {
        const call = lineage.calls.get(id);
        return call && isQuotable(call) ? call.text : undefined;
      };
      const changesSince = (id: string): string[] =>
        lineage
          .changesSince(id, isOnBranch)
          .filter(isQuotable)
          .flatMap(({ change }) => change ?? []);
      return hits.map((hit) => ({
        entryId: hit.entryId,
        role: hit.role,
        sender: hit.sender,
        call: callOf(hit.entryId),
        mayBeOutdated: lineage.mayBeOutdated(hit.entryId, isOnBranch),
        laterCalls: changesSince(hit.entryId),
        timestamp: hit.timestamp,
        order: lineage.orderOf(hit.entryId),
        text: inWholeWords(hit),
        coverage: hit.score * perQuery,
        strength: hit.score * perRareWord,
      }));
    } catch (error) {
      this.#fail(session.key, error);
      return [];
    }
  }

  /** Brings the index up to date in the background, unless nothing has left the context since the last time. */
  prepare(session: Snapshot): Prepared {
    const { key, transcriptId, branch } = session;
    const version = `${transcriptId} ${branch.findLast(isRewrite)?.id}`;
    const earlier = this.#prepared.get(key);
    if (earlier?.version === version) return earlier;
    const lineage = earlier?.version.startsWith(`${transcriptId} `) ? earlier.lineage : new Lineage();
    const work = async (): Prepared['ready'] => {
      await earlier?.ready;
      const summarised = await lineage.summarised(this.api.use('storage'), session, this.closing);
      const scope = await this.indexes.useUsual((searcher) => searcher.indexWords({ key }, this.closing));
      // The first query loads the stemmers.
      await parseQuery('ready');
      if (this.#prepared.peek(key) === prepared)
        this.#prepared.set(key, { ...prepared }, { size: Math.min(lineage.size + 1, REMEMBERED.maxSize) });
      return { summarised, scope };
    };
    const prepared: Prepared = { version, lineage, ready: work().catch((error: unknown) => this.#fail(key, error)) };
    this.#prepared.set(key, prepared, { size: 1 });
    return prepared;
  }

  /** For a session that has been searched before, so that its next turn finds the index ready. */
  async refresh(key: string): Promise<void> {
    if (this.#prepared.has(key)) this.prepare(await this.api.read(key));
  }

  forget(key: string): void {
    this.#prepared.delete(key);
  }

  #fail(key: string, error: unknown): undefined {
    this.forget(key);
    if (!this.closing.aborted)
      this.api.log.info({ sessionKey: key }, `Earlier messages were not searched. ${messageOf(error)}`);
  }
}
