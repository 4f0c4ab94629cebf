// What a view shows is all in its address, so that Back, a reload and a bookmark give that view again.
import { useEffect, useLayoutEffect, useState } from 'preact/hooks';

export type Query = Record<string, string | undefined>;

/** `#/<path>?<query>`. */
export interface Address {
  path: string[];
  query: Query;
}

function decode(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

export function currentAddress(): Address {
  const [path = '', query = ''] = location.hash.split(/\?(.*)/s);
  return { path: path.split('/').slice(1).map(decode), query: Object.fromEntries(new URLSearchParams(query)) };
}

export function hrefOf(path: readonly (string | undefined)[], query: Query = {}): string {
  const given = new URLSearchParams(Object.entries(query).filter((entry): entry is [string, string] => !!entry[1]));
  const parts = path.filter((part) => part !== undefined).map(encodeURIComponent);
  return `#/${parts.join('/')}${given.size > 0 ? `?${given}` : ''}`;
}

export const sessionHref = (key: string, entryId?: string, query?: Query): string =>
  hrefOf(['session', key, entryId], query);

/** With `replace`, Back skips the view that is left, as it should for each letter that is typed. */
export function go(href: string, { replace = false } = {}): void {
  history[replace || href === location.hash ? 'replaceState' : 'pushState'](null, '', href);
  dispatchEvent(new HashChangeEvent('hashchange'));
}

export function useAddress(): Address {
  const [address, setAddress] = useState(currentAddress);
  // A plain effect runs after the first paint, and would miss a Back that comes before that.
  useLayoutEffect(() => {
    const follow = (): void => setAddress(currentAddress());
    addEventListener('hashchange', follow);
    return () => removeEventListener('hashchange', follow);
  }, []);
  return address;
}

export function useTitle(...parts: (string | undefined)[]): void {
  const title = [...parts.filter(Boolean), 'Threadkeep'].join(' · ');
  useEffect(() => void (document.title = title), [title]);
}

// What is too private or too changeable for the address. It lasts as long as the tab.

export function recall<Value>(name: string): Value | undefined {
  return (JSON.parse(sessionStorage.getItem(`threadkeep:${name}`) ?? 'null') as Value | null) ?? undefined;
}

/** A text past the browser's quota is not kept, and the page goes on. */
export function keep(name: string, value: unknown): void {
  try {
    if (value === undefined) sessionStorage.removeItem(`threadkeep:${name}`);
    else sessionStorage.setItem(`threadkeep:${name}`, JSON.stringify(value));
  } catch (error) {
    console.warn(error);
  }
}
