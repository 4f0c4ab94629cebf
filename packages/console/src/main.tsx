import { type JSX, render } from 'preact';
import { useEffect, useMemo, useState } from 'preact/hooks';
import { Cleanup } from './cleanup.js';
import { Gateway, type Link } from './gateway.js';
import { Problem } from './parts.js';
import { Plugins } from './plugins.js';
import { Session } from './session.js';
import { Sessions } from './sessions.js';
import { SignIn, takeToken } from './sign-in.js';
import { GatewayContext } from './use-call.js';

const PAGES = { '': 'Sessions', cleanup: 'Cleanup', plugins: 'Plugins' };

function decode(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

function View({ path: [page, key, entryId] }: { path: string[] }): JSX.Element {
  if (page === 'session' && key) return <Session key={key} name={key} entryId={entryId} />;
  return page === 'cleanup' ? <Cleanup /> : page === 'plugins' ? <Plugins /> : <Sessions />;
}

function Console(): JSX.Element {
  const [token, setToken] = useState(takeToken);
  const [hash, setHash] = useState(location.hash);
  const [{ link, wasOpen }, setState] = useState<{ link: Link; wasOpen?: boolean }>({ link: 'connecting' });
  const gateway = useMemo(
    () =>
      token.value
        ? new Gateway(token.value, (next) =>
            setState((old) => ({ link: next, wasOpen: next === 'open' || (old.wasOpen && next !== 'refused') })),
          )
        : undefined,
    [token],
  );
  useEffect(() => () => gateway?.close(), [gateway]);
  useEffect(() => {
    addEventListener('hashchange', () => {
      if (location.hash.includes('token=')) setToken(takeToken());
      setHash(location.hash);
    });
  }, []);

  const path = hash.split('/').slice(1).map(decode);
  const current = path[0] && path[0] in PAGES ? path[0] : '';
  return (
    <GatewayContext.Provider value={gateway}>
      <header>
        <b>Threadkeep</b>
        <nav>
          {wasOpen &&
            Object.entries(PAGES).map(([page, title]) => (
              <a key={page} href={`#/${page}`} aria-current={page === current ? 'page' : undefined}>
                {title}
              </a>
            ))}
        </nav>
      </header>
      <main>
        {link === 'lost' && <Problem>The gateway does not answer. Trying again…</Problem>}
        {!gateway || link === 'refused' ? (
          <SignIn wasRefused={link === 'refused'} onToken={setToken} />
        ) : (
          wasOpen && <View path={path} />
        )}
      </main>
    </GatewayContext.Provider>
  );
}

render(<Console />, document.body);
