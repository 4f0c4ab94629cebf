import type { InboxListing } from '@threadkeep/inbox';
import { type JSX, render } from 'preact';
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { Outcomes } from './action.js';
import { type Address, currentAddress, hrefOf, keep, recall, useAddress, useTitle } from './address.js';
import { Cleanup } from './cleanup.js';
import { Costs } from './costs.js';
import { count } from './format.js';
import { Gateway, type Link } from './gateway.js';
import { Inbox } from './inbox.js';
import { Outbox, OutboxContext } from './outbox.js';
import { Badge, Problem } from './parts.js';
import { Plugins } from './plugins.js';
import { Session } from './session/session.js';
import { Sessions } from './sessions.js';
import { GatewayContext, useCall, useGateway } from './use-call.js';

/** Wrapped, so that giving the same token again counts as a new try. */
interface Token {
  value: string;
}

function keepToken(value: string): Token {
  keep('token', value);
  return { value };
}

/** The link carries the token in its fragment, which no server is sent. It is taken out of the address at once. */
function takeToken(): Token {
  const { path, query } = currentAddress();
  if (query.token) history.replaceState(null, '', hrefOf(path, { ...query, token: undefined }));
  return keepToken(query.token ?? recall('token') ?? '');
}

function SignIn({
  wasRefused,
  onToken,
}: {
  wasRefused: boolean;
  onToken(this: void, token: Token): void;
}): JSX.Element {
  const box = useRef<HTMLInputElement>(null);
  useTitle('Sign in');
  useEffect(() => box.current?.focus(), []);
  return (
    <form
      class="sign-in card"
      onSubmit={(event) => (event.preventDefault(), onToken(keepToken(box.current?.value.trim() ?? '')))}
    >
      <h1>Sign in</h1>
      <p>
        Enter the gateway’s token, or run <code>threadkeep console</code> for a link that holds it.
      </p>
      {wasRefused && <Problem>The gateway refused that token.</Problem>}
      <div class="row">
        <input ref={box} type="password" aria-label="Token" placeholder="Token" required />
        <button type="submit" class="primary">
          Connect
        </button>
      </div>
    </form>
  );
}

/** Each with the method that it cannot do without. */
const PAGES = [
  { page: '', title: 'Sessions', method: 'sessions.list' },
  { page: 'inbox', title: 'Inbox', method: 'inbox.list' },
  { page: 'cost', title: 'Cost', method: 'sessions.costs' },
  { page: 'cleanup', title: 'Cleanup', method: 'sessions.cleanup' },
  { page: 'plugins', title: 'Plugins', method: 'plugins.list' },
];

function Navigation({ page: current }: { page: string }): JSX.Element {
  const { methods } = useGateway();
  const dead = useCall<{ inbox: InboxListing }>('health', {}, { pollMs: 3000 }).data?.inbox.dead;
  return (
    <nav aria-label="Console">
      {PAGES.filter(({ method }) => methods.includes(method)).map(({ page, title }) => (
        <a
          key={page}
          href={`#/${page}`}
          aria-current={page === (current === 'session' ? '' : current) ? 'page' : undefined}
        >
          {title}
          {page === 'inbox' && !!dead && (
            <Badge tone="bad">
              {count(dead)}
              <span class="unseen"> given up</span>
            </Badge>
          )}
        </a>
      ))}
    </nav>
  );
}

const TROUBLES: Partial<Record<Link, string>> = {
  lost: 'The gateway does not answer, so what you see may be out of date. Trying again…',
  frozen: 'The gateway is connected but does not answer, so what you see may be out of date. Waiting…',
  foreign: `The gateway does not accept this address. Add "${location.origin}" to gateway.controlUi.allowedOrigins, or open the link that "threadkeep console" prints.`,
};

function View({ path: [page, key, entryId], query }: Address): JSX.Element {
  if (page === 'session' && key) return <Session key={key} name={key} entryId={entryId} query={query} />;
  if (page === 'inbox') return <Inbox query={query} />;
  if (page === 'cost') return <Costs query={query} />;
  if (page === 'cleanup') return <Cleanup />;
  return page === 'plugins' ? <Plugins /> : <Sessions query={query} />;
}

function Console(): JSX.Element {
  const [token, setToken] = useState(takeToken);
  const address = useAddress();
  const [link, setLink] = useState<Link>('connecting');
  const gateway = useMemo(() => (token.value ? new Gateway(token.value, setLink) : undefined), [token]);
  const outbox = useMemo(() => gateway && new Outbox(gateway), [gateway]);
  useLayoutEffect(() => {
    setLink('connecting');
    return () => gateway?.close();
  }, [gateway]);
  useEffect(() => {
    if (address.query.token) setToken(takeToken());
  }, [address]);

  const needsToken = !gateway || link === 'refused';
  // Once there has been a connection, the view stays through every outage.
  const isShown = !needsToken && gateway.methods.length > 0;
  return (
    <GatewayContext.Provider value={gateway}>
      <header class="top">
        <a class="brand" href="#/">
          Threadkeep
        </a>
        {isShown && <Navigation page={address.path[0] ?? ''} />}
      </header>
      <main>
        {TROUBLES[link] && (
          <p class="banner" role="alert">
            {TROUBLES[link]}
          </p>
        )}
        <OutboxContext.Provider value={outbox}>
          <Outcomes>
            {needsToken && <SignIn wasRefused={link === 'refused'} onToken={setToken} />}
            {isShown && <View {...address} query={{ ...address.query, token: undefined }} />}
          </Outcomes>
        </OutboxContext.Provider>
      </main>
    </GatewayContext.Provider>
  );
}

render(<Console />, document.body);
