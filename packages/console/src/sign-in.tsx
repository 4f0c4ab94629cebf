import type { JSX } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import { currentAddress, hrefOf, useTitle } from './address.js';
import { keep, recall } from './kept.js';
import { Problem } from './parts.js';

/** Wrapped, so that giving the same token again counts as a new try. */
export interface Token {
  value: string;
}

function keepToken(value: string): Token {
  keep('token', value);
  return { value };
}

/** The link carries the token in its fragment, which no server is sent. It is taken out of the address at once. */
export function takeToken(): Token {
  const { path, query } = currentAddress();
  if (query.token) history.replaceState(null, '', hrefOf(path, { ...query, token: undefined }));
  return keepToken(query.token ?? recall('token') ?? '');
}

export function SignIn({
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
