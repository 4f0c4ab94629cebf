import type { Hit, SearchResult } from '@threadkeep/recall';
import type { SessionSummary } from '@threadkeep/session-methods';
import type { JSX } from 'preact';
import { go, hrefOf, type Query, sessionHref, useTitle } from './address.js';
import { count, counted, roleName, when } from './format.js';
import { AGES, Awaited, Button, Choice, Gauge, Scrolled } from './parts.js';
import { SearchedFor, Text } from './text.js';
import { type Loaded, useCall, useGateway } from './use-call.js';

const MOST_HITS = 1000;

/** What `sessions.search` returns. */
type Found = Omit<SearchResult, 'bookmarks'>;

function Result({ hit, searched }: { hit: Hit; searched: string }): JSX.Element {
  const { sessionKey, entryId, role, timestamp, text, offset, length } = hit;
  return (
    <article class="card hit">
      <div class="meta">
        <a href={sessionHref(sessionKey, entryId, { q: searched })}>{sessionKey}</a>
        <span>{roleName(role)}</span>
        <span>{when(timestamp)}</span>
      </div>
      <div class="text">
        {offset > 0 && '… '}
        <Text>{text}</Text>
        {offset + text.length < length && ' …'}
      </div>
    </article>
  );
}

function Hits({
  searched,
  found,
  onMore,
}: {
  searched: string;
  found: Loaded<Found>;
  onMore(this: void): void;
}): JSX.Element {
  return (
    <section aria-label="Messages">
      <h2>Messages that match “{searched}”</h2>
      <Awaited loaded={found}>
        {({ hits, total, shortfall }) => (
          <SearchedFor.Provider value={searched}>
            <p class="quiet">
              {total === 0
                ? 'No message matches.'
                : `The best ${count(hits.length)} of ${count(total)}${total >= MOST_HITS ? ' or more' : ''}.`}{' '}
              {shortfall}
            </p>
            {hits.map((hit) => (
              <Result key={hit.sessionKey + hit.entryId} hit={hit} searched={searched} />
            ))}
            {hits.length < total && <Button onClick={onMore}>Show more messages</Button>}
          </SearchedFor.Provider>
        )}
      </Awaited>
    </section>
  );
}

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
        {hasMore && <Button onClick={onMore}>Show more</Button>}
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
