import type { JSX } from 'preact';
import { Problem } from './parts.js';

const STORED_AS = 'threadkeep-token';

/** Wrapped, so that giving the same token again counts as a new try. */
export interface Token {
  value: string;
}

function keep(value: string): Token {
  sessionStorage.setItem(STORED_AS, value);
  return { value };
}

/** The link carries the token in its fragment, which no server is sent. It is taken out of the address at once. */
export function takeToken(): Token {
  const [route, query] = location.hash.split('?');
  const given = new URLSearchParams(query).get('token');
  if (given) history.replaceState(null, '', route);
  return keep(given ?? sessionStorage.getItem(STORED_AS) ?? '');
}

export function SignIn({
  wasRefused,
  onToken,
}: {
  wasRefused: boolean;
  onToken(this: void, token: Token): void;
}): JSX.Element {
  return (
    <form
      class="sign-in"
      onSubmit={(event) => {
        event.preventDefault();
        onToken(keep((new FormData(event.currentTarget).get('token') as string).trim()));
      }}
    >
      <h1>Sign in</h1>
      <p>
        Enter the gateway’s token, or run <code>threadkeep console</code> for a link that holds it.
      </p>
      {wasRefused && <Problem>The gateway refused that token.</Problem>}
      <div class="row">
        <input name="token" type="password" aria-label="Token" placeholder="Token" required />
        <button type="submit" class="primary">
          Connect
        </button>
      </div>
    </form>
  );
}
