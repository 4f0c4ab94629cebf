import type { Hit } from '@threadkeep/recall';
import type { JSX } from 'preact';
import { sessionHref } from './address.js';
import { count, when } from './format.js';
import { SearchedFor, Text } from './highlight.js';
import { Awaited } from './parts.js';
import { roleName } from './session/names.js';
import type { Loaded } from './use-call.js';

export const MOST_HITS = 1000;

/** What `sessions.search` returns. */
export interface Found {
  hits: Hit[];
  total: number;
  shortfall?: string;
}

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

export function Hits({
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
            {hits.length < total && (
              <button type="button" onClick={onMore}>
                Show more messages
              </button>
            )}
          </SearchedFor.Provider>
        )}
      </Awaited>
    </section>
  );
}
