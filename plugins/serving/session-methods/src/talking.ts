// What an interactive client calls. It is the same with and without a gateway.
import { workingSetOf, sessionModels } from '@threadkeep/conventions';
import {
  agentIdOf,
  type Budget,
  type Caller,
  type Command,
  type ContextSize,
  type HandleOptions,
  type Host,
  isThreadkeepError,
  modelName,
  type PluginApi,
  type TurnEvent,
  type TurnResult,
  z,
} from '@threadkeep/sdk';
import { excerpt } from '@threadkeep/transcript';

const DETAIL_CHARS = 300;

/** The `step` event of `message.send`. A `detail` is an excerpt of the arguments or of the result. */
export type Step =
  | { type: 'stored' | 'reasoning' }
  | { type: 'toolCall'; id: string; name: string; detail: string }
  | { type: 'toolResult'; id: string; name: string; detail: string; isError: boolean };

/** Options for `handle` that tell of what a turn does besides delivering text. */
function followSteps(host: Host, tell: (step: Step) => void): Pick<HandleOptions, 'onStored' | 'onEvent'> {
  const brief = (text: string): string => excerpt(host.redact(text), DETAIL_CHARS);
  function onEvent(event: TurnEvent): void {
    if (event.type === 'reasoning') tell({ type: 'reasoning' });
    if (event.type === 'toolCall') {
      const { type, id, name } = event;
      tell({ type, id, name, detail: brief(JSON.stringify(event.arguments)) });
    }
    if (event.type === 'toolResult') {
      const { type, id, name, isError, content } = event;
      const text = content.map((block) => (block.type === 'text' ? block.text : `[${block.type}]`)).join(' ');
      tell({ type, id, name, isError, detail: brief(text) });
    }
  }
  return { onStored: () => tell({ type: 'stored' }), onEvent };
}

/** What the `status` method returns. The model, context and budget are the session's. */
export interface Status {
  sessionKey: string;
  agentId: string;
  storePath: string;
  sessions: number;
  model?: string;
  /** Why there is no model. */
  modelProblem?: string;
  context?: ContextSize;
  budget?: Budget;
}

/** What the `message.send` method returns. */
export type Sent = Pick<TurnResult, 'sessionKey' | 'sessionId' | 'status'> & {
  error?: { code: string; message: string };
};

const address = z.strictObject({ sessionKey: z.string(), agentId: z.string(), model: z.string() }).partial();

export function registerTalking(api: PluginApi): void {
  api.registerMethod({
    name: 'message.send',
    description:
      'Handles one message to its end, sending the caller a `delivery` event for each delivery. With `steps`, also a `step` event when it is stored, and for reasoning, tool calls and their results. Leaving cancels it.',
    params: address.extend({
      text: z.string(),
      owner: z.boolean().optional(),
      steps: z.boolean().optional(),
      from: z
        .strictObject({
          channel: z.string(),
          senderId: z.string(),
          accountId: z.string().optional(),
          group: z.strictObject({ id: z.string() }).optional(),
          threadId: z.string().optional(),
        })
        .optional(),
    }),
    async run({ steps, ...message }, { signal, emit }): Promise<Sent> {
      const { sessionKey, sessionId, status, error } = await api.handle(message, {
        signal,
        deliver: (delivery) => emit('delivery', delivery),
        ...(steps && followSteps(api, (step) => emit('step', step))),
      });
      return { sessionKey, sessionId, status, error: error && { code: error.code, message: error.message } };
    },
  });

  api.registerMethod({
    name: 'sessions.route',
    description: 'The full key and the agent that an address stands for, whether or not the session exists.',
    readOnly: true,
    params: address,
    async run(named) {
      const { key } = await api.resolve(named.sessionKey, named.agentId);
      return { key, agentId: agentIdOf(key) };
    },
  });

  api.registerMethod({
    name: 'status',
    description: 'The store, and the model, context and budget of a session; the main one by default.',
    readOnly: true,
    params: address,
    async run({ model: chosen, ...named }): Promise<Status> {
      const route = await api.resolve(named.sessionKey, named.agentId);
      const session = await api.read(route.key);
      const { agentId } = session;
      const storage = api.use('storage');
      const status = {
        sessionKey: route.key,
        agentId,
        storePath: storage.describe(agentId),
        sessions: (await storage.list(agentId, { limit: 1 })).total,
        workingSet: workingSetOf(session.row),
      };
      try {
        if (chosen) return { ...status, model: modelName(await api.use('models').resolve(chosen)) };
        const [model] = await sessionModels(api.use('models'), session);
        const inspected = await api.find('compactor')?.inspect(session, route);
        return { ...status, model: modelName(model), context: inspected?.size, budget: inspected?.budget };
      } catch (error) {
        if (isThreadkeepError(error)) return { ...status, modelProblem: error.message };
        throw error;
      }
    },
  });

  api.registerMethod({
    name: 'plugins.list',
    description: 'The loaded plugins, with their hooks and what they register.',
    readOnly: true,
    params: z.strictObject({}),
    run: () => ({ plugins: api.plugins() }),
  });
}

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
