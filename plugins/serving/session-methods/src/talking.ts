import { sessionModels } from '@threadkeep/conventions';
import {
  agentIdOf,
  type Budget,
  type ContextSize,
  isThreadkeepError,
  modelName,
  type PluginApi,
  type TurnResult,
  z,
} from '@threadkeep/sdk';
import { followSteps } from './steps.js';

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
