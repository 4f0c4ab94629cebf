import { KEY_HEADERS } from './providers.js';
import type { Target } from './target.js';

/** A target for one call, with the caller's key. A configured header that would be sent in the key's place is left out. */
export function withKey(target: Target, apiKey: string | undefined): Target {
  if (!apiKey) return target;
  const { provider } = target;
  const keyHeader = KEY_HEADERS.get(provider.api) ?? 'authorization';
  const others = Object.entries(provider.headers ?? {}).filter(([name]) => name.toLowerCase() !== keyHeader);
  const keySource = 'the credentials of this call';
  return {
    ...target,
    provider: { ...provider, apiKey, headers: Object.fromEntries(others), keySource, lacksKey: false },
  };
}
