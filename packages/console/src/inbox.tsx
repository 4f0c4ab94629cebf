import type { InboxItem, InboxListing } from '@threadkeep/inbox';
import type { JSX } from 'preact';
import { Action, type Call } from './action.js';
import { go, hrefOf, type Query, sessionHref, useTitle } from './address.js';
import { count, counted, when } from './format.js';
import { Awaited, Badge, Button, Scrolled, Stat } from './parts.js';
import { useCall } from './use-call.js';

function stateOf({ state, kind, failures }: InboxItem): string {
  if (state === 'dead') return kind === 'reply' ? 'Reply given up' : 'Message given up';
  if (state === 'undelivered') return 'Reply not sent yet';
  return failures > 0 ? 'Waiting to try again' : 'Waiting';
}

/** A message or a reply that the gateway has not finished with. */
export function Unfinished({
  item,
  showsSession,
  onChange,
}: {
  item: InboxItem;
  showsSession?: boolean;
  onChange(this: void): void;
}): JSX.Element {
  const { id, state, sessionKey, channel, text, addedAt, failures, error } = item;
  const edit =
    (done: string) =>
    (call: Call): Promise<string> =>
      call({ id }).then(() => (onChange(), done));
  return (
    <article class={`card unfinished ${state}`}>
      <div class="meta">
        <Badge tone={state === 'dead' ? 'bad' : failures > 0 ? 'warn' : ''}>{stateOf(item)}</Badge>
        {showsSession && sessionKey && <a href={sessionHref(sessionKey)}>{sessionKey}</a>}
        <span>
          {[channel, when(addedAt), failures > 0 && counted(failures, 'failed attempt')].filter(Boolean).join(' · ')}
        </span>
        <span class="row end">
          {(state === 'dead' || failures > 0) && (
            <Action method="inbox.retry" label="Retry" run={edit('It is being tried again.')} />
          )}
          <Action
            method="inbox.drop"
            label="Drop"
            question="Give this up for good? It will never be answered or sent."
            isDestructive
            run={edit('Dropped.')}
          />
        </span>
      </div>
      <div class="text">{text}</div>
      {error && <div class="text reason">{error}</div>}
    </article>
  );
}

const PAGE = 100;

export function Inbox({ query }: { query: Query }): JSX.Element {
  const limit = Number(query.limit) || PAGE;
  const listing = useCall<InboxListing>('inbox.list', { limit }, { watch: '*', pollMs: 1500 });
  useTitle('Inbox');
  async function retryAll(call: Call): Promise<string> {
    const { ids } = await call<{ ids: string[] }>({ all: true });
    listing.refresh();
    return `Trying ${counted(ids.length, 'item')} again.`;
  }
  const showMore = (): void => go(hrefOf(['inbox'], { limit: String(limit + PAGE) }), { replace: true });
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
                <Action method="inbox.retry" label="Retry all dead letters" run={retryAll} />
              </p>
            )}
            {items.map((item) => (
              <Unfinished key={item.id} item={item} showsSession onChange={listing.refresh} />
            ))}
            {items.length === 0 && <p class="empty">Every message has been dealt with.</p>}
            {hasMore && <Button onClick={showMore}>Show more</Button>}
          </>
        )}
      </Awaited>
    </Scrolled>
  );
}
