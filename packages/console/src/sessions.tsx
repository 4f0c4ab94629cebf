import type { Hit } from '@threadkeep/recall';
import type { SessionSummary } from '@threadkeep/session-methods';
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { count, counted, linkTo, when } from './format.js';
import { Awaited, Gauge } from './parts.js';
import { useCall, useGateway } from './use-call.js';

const PAGE = 100;
const KINDS = { '': 'All kinds', direct: 'Direct', group: 'Groups', cron: 'Cron' };
const AGES = { '': 'Any time', 60: 'Last hour', 1440: 'Last day', 10080: 'Last week' };

interface Listing {
  sessions: SessionSummary[];
  totalCount: number;
  hasMore: boolean;
}

function Choice({
  label,
  options,
  onChange,
}: {
  label: string;
  options: Record<string, string>;
  onChange(this: void, value: string): void;
}): JSX.Element {
  // Keys that are numbers come first in an object, and "any" must be on top.
  const entries = Object.entries(options).sort(([a], [b]) => Number(b === '') - Number(a === ''));
  return (
    <select aria-label={label} onChange={(event) => onChange(event.currentTarget.value)}>
      {entries.map(([value, text]) => (
        <option key={value} value={value}>
          {text}
        </option>
      ))}
    </select>
  );
}

function Row({ session }: { session: SessionSummary }): JSX.Element {
  const { key, label, subject, updatedAt, totalTokens, totalTokensFresh, contextTokens, compactionCount } = session;
  return (
    <li>
      <span class="name">
        <a href={linkTo(key)}>{key}</a> <span class="quiet">{label ?? subject}</span>
      </span>
      <Gauge tokens={totalTokens} window={contextTokens} isEstimate={!totalTokensFresh} />
      <span class="quiet">{counted(compactionCount, 'compaction')}</span>
      <span class="quiet">{when(updatedAt)}</span>
    </li>
  );
}

function Hits({ query }: { query: string }): JSX.Element {
  const found = useCall<{ hits: Hit[] }>('sessions.search', { query, allAgents: true, limit: 20 });
  const show = ({ sessionKey, entryId, role, timestamp, text }: Hit): JSX.Element => (
    <article key={sessionKey + entryId} class="item">
      <div class="meta">
        <a href={linkTo(sessionKey, entryId)}>{sessionKey}</a> {role} · {when(timestamp)}
      </div>
      <div class="text">{text}</div>
    </article>
  );
  return (
    <section>
      <h2>Messages that match “{query}”</h2>
      <Awaited loaded={found}>
        {({ hits }) => (hits.length > 0 ? hits.map(show) : <p class="quiet">No message matches.</p>)}
      </Awaited>
    </section>
  );
}

export function Sessions(): JSX.Element {
  const [filter, setFilter] = useState({ search: '', kind: '', minutes: '', limit: PAGE });
  const [query, setQuery] = useState('');
  const { search, kind, minutes, limit } = filter;
  const listing = useCall<Listing>(
    'sessions.list',
    { limit, search: search || undefined, kind: kind || undefined, activeMinutes: Number(minutes) || undefined },
    '*',
  );
  const change = (part: Partial<typeof filter>): void => setFilter((old) => ({ ...old, limit: PAGE, ...part }));
  const nothing =
    search || kind || minutes ? (
      <p class="empty">No session matches these filters.</p>
    ) : (
      <p class="empty">
        No sessions yet. <a href={linkTo('main')}>Start the main one</a>, or write to the agent on a channel.
      </p>
    );

  return (
    <>
      <h1>Sessions</h1>
      <form class="row" role="search" onSubmit={(event) => (event.preventDefault(), setQuery(search.trim()))}>
        <input
          type="search"
          aria-label="Filter or search"
          placeholder="Key, label or text"
          onInput={(event) => (change({ search: event.currentTarget.value }), setQuery(''))}
        />
        {useGateway().methods.includes('sessions.search') && <button type="submit">Search messages</button>}
        <Choice label="Kind" options={KINDS} onChange={(value) => change({ kind: value })} />
        <Choice label="Last active" options={AGES} onChange={(value) => change({ minutes: value })} />
      </form>
      {query ? (
        <Hits query={query} />
      ) : (
        <Awaited loaded={listing}>
          {({ sessions, totalCount, hasMore }) =>
            sessions.length === 0 ? (
              nothing
            ) : (
              <>
                <ul class="sessions">
                  {sessions.map((session) => (
                    <Row key={session.key} session={session} />
                  ))}
                </ul>
                <p class="quiet">
                  {count(sessions.length)} of {counted(totalCount, 'session')}{' '}
                  {hasMore && (
                    <button type="button" onClick={() => change({ limit: limit + PAGE })}>
                      Show more
                    </button>
                  )}
                </p>
              </>
            )
          }
        </Awaited>
      )}
    </>
  );
}
