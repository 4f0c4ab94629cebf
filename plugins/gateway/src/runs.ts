import { randomUUID } from 'node:crypto';
import { type Delivery, type Host, type InboundMessage, type PluginApi, z } from '@threadkeep/sdk';
import type { Clients } from './clients.js';
import { RunEvents } from './run-events.js';

/** The turns that clients started. They go on when the client leaves. */
class Runs {
  readonly #active = new Map<string, { sessionKey: string; controller: AbortController }>();

  constructor(
    private readonly host: Host,
    private readonly clients: Clients,
  ) {}

  async start(runId: string, message: InboundMessage, timeoutMs?: number): Promise<{ runId: string; status: string }> {
    const controller = new AbortController();
    const signal = timeoutMs ? AbortSignal.any([controller.signal, AbortSignal.timeout(timeoutMs)]) : controller.signal;
    const events = new RunEvents(runId, this.clients);
    const options = {
      signal,
      deliver: (delivery: Delivery) => events.deliver(delivery),
      onStored: () => events.start(),
    };
    const receipt = await this.host.use('inbox').accept({ ...message, id: `run:${runId}` }, options);
    if (receipt.status !== 'started') return { runId, status: receipt.status === 'done' ? 'ok' : 'in_flight' };

    events.sessionKey = receipt.sessionKey;
    this.#active.set(runId, { sessionKey: receipt.sessionKey, controller });
    void receipt.result
      .catch((error: unknown) => ({ status: 'failed' as const, error }))
      .then((result) => {
        this.#active.delete(runId);
        events.end(result);
      });
    return { runId, status: 'started' };
  }

  /** Cancels one run, or everything in the session whoever started it. */
  async abort(sessionKey: string, runId?: string): Promise<{ aborted: boolean; runIds: string[] }> {
    const { key } = await this.host.route({ text: '', sessionKey });
    const runs = [...this.#active].filter(([id, run]) => run.sessionKey === key && (runId ?? id) === id);
    for (const [, { controller }] of runs) controller.abort();
    const others = runId === undefined ? this.host.interrupt(key) : 0;
    return { aborted: runs.length + others > 0, runIds: runs.map(([id]) => id) };
  }
}

const image = z.object({ mimeType: z.string().regex(/^image\//, 'only images can be attached'), content: z.string() });
const turnParams = {
  message: z.string(),
  thinking: z.string().max(40).optional(),
  attachments: z.array(image).max(20).default([]),
  timeoutMs: z.int32().nonnegative().optional(),
};
const runId = z.string().min(1).max(256);

function toMessage(
  sessionKey: string,
  { message, thinking, attachments }: z.output<z.ZodObject<typeof turnParams>>,
): InboundMessage {
  return {
    sessionKey,
    text: message,
    thinkingLevel: thinking,
    images: attachments.map(({ mimeType, content }) => ({ type: 'image', mimeType, data: content })),
  };
}

export function registerRuns(api: Host & Pick<PluginApi, 'registerMethod'>, clients: Clients): void {
  const runs = new Runs(api, clients);
  api.registerMethod({
    name: 'chat.send',
    description:
      'Accepts a message durably, and streams its answer as `chat` events. A repeated `idempotencyKey` starts nothing.',
    params: z.strictObject({
      sessionKey: z.string(),
      idempotencyKey: runId,
      deliver: z.boolean().optional(),
      ...turnParams,
    }),
    run: (params) => runs.start(params.idempotencyKey, toMessage(params.sessionKey, params), params.timeoutMs),
  });
  for (const [name, description] of [
    ['sessions.send', 'The same, with an optional `idempotencyKey`.'],
    ['sessions.steer', 'The same, after cancelling what the session is doing.'],
  ] as const) {
    api.registerMethod({
      name,
      description,
      params: z.strictObject({ key: z.string(), idempotencyKey: runId.optional(), ...turnParams }),
      async run(params) {
        if (name === 'sessions.steer') await runs.abort(params.key);
        return runs.start(params.idempotencyKey ?? randomUUID(), toMessage(params.key, params), params.timeoutMs);
      },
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
