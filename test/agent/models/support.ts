import { createKernel } from '@threadkeep/kernel';
import { models } from '@threadkeep/models';
import type { Clock, Message, ModelRequest, Plugin } from '@threadkeep/sdk';
import { type ModelServerOptions, startModelServer, type WireReply } from '@threadkeep/testkit';
import { hashOf } from '@threadkeep/util';
import { onTestFinished } from 'vitest';

export const APIS = ['openai-completions', 'anthropic-messages', 'google-generative-ai'] as const;
/** With Responses, whose errors state no sizes. */
export const ALL_APIS = [...APIS, 'openai-responses'] as const;

/** A session's row, and what marks a request as that session's. */
export const session = (sessionId = 'one') => ({ row: { sessionId }, cache: { key: hashOf(sessionId) } });

export const readTool = {
  name: 'read',
  description: 'Reads a file',
  parameters: { type: 'object', properties: { path: { type: 'string' } } },
};

export const user = (content: any): Message => ({ role: 'user', content, timestamp: 1 });

export const assistant = (content: any, fields = {}): Message =>
  ({
    role: 'assistant',
    content: typeof content === 'string' ? [{ type: 'text', text: content }] : content,
    api: 'other',
    provider: 'other',
    model: 'other',
    stopReason: 'stop',
    timestamp: 1,
    ...fields,
  }) as Message;

export const result = (toolCallId: string, content: any = [{ type: 'text', text: 'done' }]): Message => ({
  role: 'toolResult',
  toolCallId,
  toolName: 'read',
  content,
  isError: false,
  timestamp: 1,
});

/** The header of a square PNG, in base64. */
export function png(side = 1) {
  const header = Buffer.alloc(24);
  header.write('\x89PNG\r\n\x1a\n\0\0\0\rIHDR', 'latin1');
  header.writeUInt32BE(side, 16);
  header.writeUInt32BE(side, 20);
  return header.toString('base64');
}

/** Gives the replies in turn, and then the last one for ever. */
export const inTurn =
  (...replies: WireReply[]) =>
  () =>
    replies.length > 1 ? replies.shift()! : replies[0]!;

export const failing = (status: number, message: string, headers = {}) => ({
  status,
  body: { error: { message } },
  headers,
});

export async function serve(options: Partial<ModelServerOptions> = {}) {
  const server = await startModelServer({ api: 'openai-completions', ...options });
  onTestFinished(server.close);
  return server;
}

/** A kernel with the models plugin. It sees none of the real environment. */
export async function boot(
  config: object,
  { env = {}, clock = undefined as Clock | undefined, plugins = [] as Plugin[], options = {} } = {},
) {
  const kernel = await createKernel({
    plugins: [models, ...plugins],
    config: { plugins: { entries: { models: { config: { retryDelayMs: 1, ...options } } } }, ...config },
    env,
    clock,
    log: { level: 'silent' },
  });
  onTestFinished(() => kernel.close());
  const slot = kernel.use('models');
  const model = async () => (await slot.chain('main'))[0];
  const ask = async (messages = [user('hi')], request: Partial<ModelRequest> = {}, call = {}) =>
    slot.complete({ model: await model(), system: 'Be brief.', messages, tools: [], ...request }, call);
  return {
    kernel,
    models: slot,
    ask,
    window: async (row?: object) => (await slot.chain('main', row))[0].contextWindow,
  };
}

/** A config whose model is the double's, as `<id>/test`, with `entry` laid over the model's entry. */
export function configFor(server: Awaited<ReturnType<typeof serve>>, entry = {}, id = 'local', params?: object) {
  const provider = { ...server.providerConfig, models: [{ ...server.providerConfig.models[0], ...entry }] };
  const model = `${id}/${provider.models[0]!.id}`;
  const defaults = { model, ...(params && { models: { [model]: { params } } }) };
  return { models: { providers: { [id]: provider } }, agents: { defaults } };
}

/** A double, and a kernel that calls it. */
export async function connect(
  double: Partial<ModelServerOptions> = {},
  {
    entry = {},
    id = 'local',
    params,
    ...rest
  }: { entry?: object; id?: string; params?: object } & Parameters<typeof boot>[1] = {},
) {
  const server = await serve(double);
  return {
    server,
    sent: (): any => server.requests.at(-1)!.body,
    ...(await boot(configFor(server, entry, id, params), rest)),
  };
}
