import type { SessionSummary } from '@threadkeep/session-methods';
import type { JSX } from 'preact';
import { go, hrefOf, type Query, sessionHref, useTitle } from './address.js';
import { AGES, Choice } from './choice.js';
import { count, counted, when } from './format.js';
import { type Found, Hits, MOST_HITS } from './hits.js';
import { Awaited, Gauge, Scrolled } from './parts.js';
import { useCall, useGateway } from './use-call.js';

const PAGE = { sessions: 100, hits: 20 };
const KINDS = [
  ['', 'All kinds'],
  ['direct', 'Direct'],
  ['group', 'Groups'],
  ['cron', 'Cron'],
] as const;

interface Listing {
  sessions: SessionSummary[];
  totalCount: number;
  hasMore: boolean;
}

function Row({ session }: { session: SessionSummary }): JSX.Element {
  const { key, label, subject, model, updatedAt, totalTokens, totalTokensFresh, contextTokens, compactionCount } =
    session;
  return (
    <li>
      <span class="name">
        <a href={sessionHref(key)}>{key}</a>
        <span class="quiet">{[label ?? subject, model].filter(Boolean).join(' · ')}</span>
      </span>
      <Gauge tokens={totalTokens} window={contextTokens} isEstimate={!totalTokensFresh} />
      <span class="quiet">{counted(compactionCount, 'compaction')}</span>
      <span class="quiet">{when(updatedAt)}</span>
    </li>
  );
}

function List({ sessions, totalCount, hasMore, onMore }: Listing & { onMore(this: void): void }): JSX.Element {
  return (
    <>
      <ul class="sessions card">
        {sessions.map((session) => (
          <Row key={session.key} session={session} />
        ))}
      </ul>
      <p class="row quiet">
        {count(sessions.length)} of {counted(totalCount, 'session')}
        {hasMore && (
          <button type="button" onClick={onMore}>
            Show more
          </button>
        )}
      </p>
    </>
  );
}

/** `q` filters the sessions as it is typed. Enter adds `hits`, the number of messages to show beside them. */
export function Sessions({ query }: { query: Query }): JSX.Element {
  const { q = '', kind, minutes } = query;
  const text = q.trim();
  const limit = Number(query.limit) || PAGE.sessions;
  const hits = text ? Math.min(Number(query.hits) || 0, MOST_HITS) : 0;
  const filter = { kind: kind || undefined, activeMinutes: Number(minutes) || undefined };
  const listing = useCall<Listing>('sessions.list', { ...filter, limit, search: text || undefined }, { watch: '*' });
  const found = useCall<Found>(
    'sessions.search',
    hits ? { ...filter, query: text, allAgents: true, limit: hits } : undefined,
    { watch: '*', reasons: ['removed', 'erased'] },
  );
  const canSearch = useGateway().methods.includes('sessions.search');
  useTitle(hits ? `Search: ${text}` : 'Sessions');

  const change = (part: Query): void => go(hrefOf([], { ...query, limit: undefined, ...part }), { replace: true });
  function search(event: Event): void {
    event.preventDefault();
    if (!canSearch) return;
    // The same words may have other hits by now.
    if (hits) found.refresh();
    else go(hrefOf([], { ...query, hits: String(PAGE.hits) }));
  }
  const nothing =
    text || kind || minutes ? (
      <p class="empty">
        No session matches these filters.{text && canSearch && ' Press Enter to search the messages.'}
      </p>
    ) : (
      <p class="empty">
        No sessions yet. <a href={sessionHref('main')}>Start the main one</a>, or write to the agent on a channel.
      </p>
    );

  return (
    <Scrolled label="Sessions" isReady={listing.isCurrent && found.isCurrent}>
      <h1>Sessions</h1>
      <form class="row" role="search" onSubmit={search}>
        <input
          type="search"
          aria-label="Filter or search"
          placeholder="Key, label or text"
          value={q}
          onInput={(event) => change({ q: event.currentTarget.value, hits: undefined })}
        />
        {canSearch && <button type="submit">Search messages</button>}
        <Choice label="Kind" options={KINDS} value={kind} onChange={(value) => change({ kind: value })} />
        <Choice label="Last active" options={AGES} value={minutes} onChange={(value) => change({ minutes: value })} />
      </form>
      <Awaited loaded={listing}>
        {(data) =>
          data.sessions.length > 0 ? (
            <List {...data} onMore={() => change({ limit: String(limit + PAGE.sessions) })} />
          ) : (
            !hits && nothing
          )
        }
      </Awaited>
      {hits > 0 && <Hits searched={text} found={found} onMore={() => change({ hits: String(hits * 3) })} />}
    </Scrolled>
  );
}
