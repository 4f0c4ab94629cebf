import type { InboxListing } from '@threadkeep/inbox';
import type { JSX } from 'preact';
import { Action } from './action.js';
import { go, hrefOf, type Query, useTitle } from './address.js';
import { count, counted } from './format.js';
import { Unfinished } from './inbox-item.js';
import { Awaited, Scrolled, Stat } from './parts.js';
import { useCall, useGateway } from './use-call.js';

const PAGE = 100;

export function Inbox({ query }: { query: Query }): JSX.Element {
  const gateway = useGateway();
  const limit = Number(query.limit) || PAGE;
  const listing = useCall<InboxListing>('inbox.list', { limit }, { watch: '*', pollMs: 1500 });
  useTitle('Inbox');
  async function retryAll(): Promise<string> {
    const { ids } = await gateway.call<{ ids: string[] }>('inbox.retry', { all: true });
    listing.refresh();
    return `Trying ${counted(ids.length, 'item')} again.`;
  }
  return (
    <Scrolled label="Inbox" isReady={listing.isCurrent}>
      <h1>Inbox</h1>
      <p class="quiet">The messages that have no answer yet, and the replies that have not reached their channel.</p>
      <Awaited loaded={listing}>
        {({ waiting, undelivered, dead, items, hasMore }) => (
          <>
            <dl class="stats">
              <Stat name="Messages waiting">{count(waiting)}</Stat>
              <Stat name="Replies not sent yet">{count(undelivered)}</Stat>
              <Stat name="Given up (dead letters)">{count(dead)}</Stat>
            </dl>
            {dead > 1 && (
              <p>
                <Action label="Retry all dead letters" run={retryAll} />
              </p>
            )}
            {items.map((item) => (
              <Unfinished key={item.id} item={item} showsSession onChange={listing.refresh} />
            ))}
            {items.length === 0 && <p class="empty">Every message has been dealt with.</p>}
            {hasMore && (
              <button
                type="button"
                onClick={() => go(hrefOf(['inbox'], { limit: String(limit + PAGE) }), { replace: true })}
              >
                Show more
              </button>
            )}
          </>
        )}
      </Awaited>
    </Scrolled>
  );
}
