// Tells an app of its sessions' compactions.
import { definePlugin, type Plugin, type SessionEvent } from '@threadkeep/sdk';
import { BUNDLED } from '@threadkeep/util';

/** `compactingEnded` follows every `compacting`. `compacted` comes when the context shrinks, which may be later or never. */
export type CompactionEvent =
  { type: 'compacting' | 'compactingEnded' } | { type: 'compacted'; tokensBefore: number; tokensAfter: number };

/** Is told of one type of event. */
export type Listener<Type extends CompactionEvent['type']> = (event: CompactionEvent & { type: Type }) => unknown;

export class AppEvents {
  readonly #listeners = new Map<string, Set<{ type: string; listener: Listener<never> }>>();

  readonly plugin: Plugin = definePlugin({
    name: 'app-events',
    ...BUNDLED,
    setup: (api) => api.on('event', (event) => this.#tell(event)),
  });

  /** Returns the function that removes the listener. */
  on<Type extends CompactionEvent['type']>(key: string, type: Type, listener: Listener<Type>): () => void {
    const added = { type, listener };
    const listeners = (this.#listeners.get(key) ?? new Set()).add(added);
    this.#listeners.set(key, listeners);
    return () => {
      if (listeners.delete(added) && listeners.size === 0) this.#listeners.delete(key);
    };
  }

  async #tell(event: SessionEvent): Promise<void> {
    const listeners = [...(this.#listeners.get(event.sessionKey) ?? [])].filter(({ type }) => type === event.type);
    const result = event.type === 'compacted' && event.result;
    const sizes = result && { tokensBefore: result.tokensBefore, tokensAfter: result.tokensAfter };
    await Promise.all(listeners.map(async ({ listener }) => listener({ type: event.type, ...sizes } as never)));
  }
}
