import { randomUUID } from 'node:crypto';
import { type Host, type InboundMessage, type PluginApi, type Tap, z } from '@threadkeep/sdk';
import type { Clients } from './clients.js';
import { RunEvents } from './run-events.js';

const RUN_PREFIX = 'run:';

/** The turns that clients start. They go on when the client leaves, and after a restart. */
class Runs {
  constructor(private readonly host: Host) {}

  async start(
    runId: string,
    message: InboundMessage,
    { timeoutMs, interrupt }: { timeoutMs?: number; interrupt?: boolean },
  ): Promise<{ runId: string; status: string }> {
    const signal = timeoutMs ? AbortSignal.timeout(timeoutMs) : undefined;
    const { status } = await this.host
      .use('inbox')
      .accept({ ...message, id: RUN_PREFIX + runId }, { signal, interrupt });
    return { runId, status: status === 'done' ? 'ok' : status };
  }

  /** Cancels one run, or everything in the session whoever started it. */
  async abort(sessionKey: string, runId?: string): Promise<{ aborted: boolean; runIds: string[] }> {
    const { key } = await this.host.resolve(sessionKey);
    const ids = await this.host.use('inbox').cancel(key, runId && RUN_PREFIX + runId);
    const others = runId === undefined ? this.host.interrupt(key) : 0;
    const runIds = ids.filter((id) => id.startsWith(RUN_PREFIX)).map((id) => id.slice(RUN_PREFIX.length));
    return { aborted: ids.length + others > 0, runIds };
  }
}

/** Every run sends its events from here, whether it was accepted just now or before a restart. */
function followRuns(clients: Clients): Tap<'followMessage'> {
  return (options, { message, sessionKey, isRecovered }) => {
    if (message.from || !message.id.startsWith(RUN_PREFIX)) return undefined;
    const events = new RunEvents(message.id.slice(RUN_PREFIX.length), sessionKey, clients);
    return {
      ...options,
      onStored: () => events.start(),
      deliver: (delivery) => events.deliver(delivery),
      onDelay: ({ text }) => events.notice(text),
      onEnd: (result) => events.end(result, isRecovered),
    };
  };
}

const image = z.object({ mimeType: z.string().regex(/^image\//, 'only images can be attached'), content: z.string() });
const turnParams = {
  message: z.string(),
  owner: z.boolean().optional(),
  thinking: z.string().max(40).optional(),
  attachments: z.array(image).max(20).default([]),
  timeoutMs: z.int32().nonnegative().optional(),
};
const runId = z.string().min(1).max(256);

function toMessage(
  sessionKey: string,
  { message, owner, thinking, attachments }: z.output<z.ZodObject<typeof turnParams>>,
): InboundMessage {
  return {
    sessionKey,
    text: message,
    owner,
    thinkingLevel: thinking,
    images: attachments.map(({ mimeType, content }) => ({ type: 'image', mimeType, data: content })),
  };
}

export function registerRuns(api: Host & Pick<PluginApi, 'registerMethod' | 'on'>, clients: Clients): void {
  const runs = new Runs(api);
  api.on('followMessage', followRuns(clients));
  api.registerMethod({
    name: 'chat.send',
    description:
      'Accepts a message durably, and streams its answer as `chat` events. An `idempotencyKey` that the session knows starts nothing. Outside the main session, it is the owner’s only with `owner: true`.',
    params: z.strictObject({
      sessionKey: z.string(),
      idempotencyKey: runId,
      deliver: z.boolean().optional(),
      ...turnParams,
    }),
    run: (params) => runs.start(params.idempotencyKey, toMessage(params.sessionKey, params), params),
  });
  for (const [name, description] of [
    ['sessions.send', 'The same, with an optional `idempotencyKey`.'],
    ['sessions.steer', 'The same, after cancelling what the session is doing.'],
  ] as const) {
    api.registerMethod({
      name,
      description,
      params: z.strictObject({ key: z.string(), idempotencyKey: runId.optional(), ...turnParams }),
      run: ({ idempotencyKey = randomUUID(), ...params }) =>
        runs.start(idempotencyKey, toMessage(params.key, params), {
          ...params,
          interrupt: name === 'sessions.steer' || undefined,
        }),
    });
  }
  api.registerMethod({
    name: 'chat.abort',
    description: 'Cancels one run, or all of a session’s.',
    params: z.strictObject({ sessionKey: z.string(), runId: runId.optional() }),
    run: async (params) => ({ ok: true, ...(await runs.abort(params.sessionKey, params.runId)) }),
  });
  api.registerMethod({
    name: 'sessions.abort',
    description: 'The same.',
    params: z.strictObject({ key: z.string(), runId: runId.optional() }),
    async run(params) {
      const { aborted, runIds } = await runs.abort(params.key, params.runId);
      return { ok: true, abortedRunId: runIds[0] ?? null, status: aborted ? 'aborted' : 'no-active-run' };
    },
  });
}
