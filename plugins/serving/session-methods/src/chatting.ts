// What an interactive client needs beside `message.send`. It is the same with and without a gateway.
import { type Caller, type Command, type PluginApi, z } from '@threadkeep/sdk';

/** What the `chat.choices` method returns. */
export interface Choices {
  commands: Pick<Command, 'name' | 'usage' | 'description' | 'immediate'>[];
  /** Each configured model's `provider/id`. */
  models: string[];
}

/** The `compaction` event of `chat.watch`. One that is vetoed or cancelled has no event after `due`. */
export type CompactionStep =
  { state: 'due' } | { state: 'done'; tokensBefore: number; tokensAfter: number } | { state: 'failed'; reason: string };

export function registerChatting(api: PluginApi): void {
  api.registerMethod({
    name: 'chat.choices',
    description: 'The chat commands of all plugins and the configured models, for a client to complete.',
    readOnly: true,
    params: z.strictObject({}),
    run: (): Choices => ({
      commands: [...api.registered('commands').values()].map(({ name, usage, description, immediate }) => ({
        name,
        usage,
        description,
        immediate,
      })),
      models: api.find('models')?.configured() ?? [],
    }),
  });

  const watchers = new Map<AbortSignal, { key: string; emit: Caller['emit'] }>();
  function tell(sessionKey: string, step: CompactionStep): void {
    for (const { key, emit } of watchers.values()) if (key === sessionKey) emit('compaction', step);
  }
  api.on('compactionDue', ({ session }) => tell(session.key, { state: 'due' }));
  api.on('event', (event) => {
    if (event.type === 'compactionFailed')
      tell(event.sessionKey, { state: 'failed', reason: api.redact(event.reason) });
    if (event.type === 'compacted') {
      const { tokensBefore, tokensAfter } = event.result;
      tell(event.sessionKey, { state: 'done', tokensBefore, tokensAfter });
    }
  });

  api.registerMethod({
    name: 'chat.watch',
    description:
      'Sends the caller a `compaction` event when one of this session is due, done or has failed. It lasts until the caller leaves or watches another session, or the config is reloaded.',
    readOnly: true,
    params: z.strictObject({ sessionKey: z.string() }),
    async run({ sessionKey }, { signal, emit }) {
      const { key } = await api.resolve(sessionKey);
      signal.throwIfAborted();
      if (!watchers.has(signal)) signal.addEventListener('abort', () => watchers.delete(signal));
      watchers.set(signal, { key, emit });
      return { key };
    },
  });
}
