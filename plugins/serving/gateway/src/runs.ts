import { randomUUID } from 'node:crypto';
import { RUN_PREFIX, runIdOf } from '@threadkeep/conventions';
import { type AcceptOptions, type Host, type InboundMessage, type PluginApi, type Tap, z } from '@threadkeep/sdk';
import { Lanes } from '@threadkeep/util';
import type { Clients } from './clients.js';
import { RunEvents } from './run-events.js';
import { quoteOf, requireExpected } from './shown-conversation.js';

type SentMessage = InboundMessage & { sessionKey: string };
type StartOptions = Pick<AcceptOptions, 'interrupt' | 'precondition'> & { timeoutMs?: number; replyToId?: string };

/** The turns that clients start. They go on when the client leaves, and after a restart. */
class Runs {
  readonly #sessions = new Lanes();

  constructor(private readonly host: Host) {}

  async start(
    runId: string,
    message: SentMessage,
    { timeoutMs, replyToId, ...options }: StartOptions,
  ): Promise<{ runId: string; status: string }> {
    const signal = timeoutMs ? AbortSignal.timeout(timeoutMs) : undefined;
    // A reply waits for its quote, and the session's next message must not overtake it.
    const { receipt } = await this.#sessions.run(message.sessionKey, async () => {
      const quoted = replyToId && (await quoteOf(this.host, message.sessionKey, replyToId));
      const identified = { ...message, quoted, id: RUN_PREFIX + runId };
      return { receipt: this.host.use('inbox').accept(identified, { ...options, signal }) };
    });
    const { status } = await receipt;
    return { runId, status: status === 'done' ? 'ok' : status };
  }

  /** Cancels one run, or everything in the session whoever started it. */
  async abort(sessionKey: string, runId?: string): Promise<{ aborted: boolean; runIds: string[] }> {
    const { key } = await this.host.resolve(sessionKey);
    const ids = await this.host.use('inbox').cancel(key, runId && RUN_PREFIX + runId);
    const others = runId === undefined ? this.host.interrupt(key) : 0;
    const runIds = ids.flatMap((id) => runIdOf(id) ?? []);
    return { aborted: ids.length + others > 0, runIds };
  }
}

/** Every run sends its events from here, whether it was accepted just now or before a restart. */
function followRuns(clients: Clients): Tap<'followMessage'> {
  return (options, { message, sessionKey, isRecovered }) => {
    const runId = runIdOf(message.id);
    if (message.from || runId === undefined) return undefined;
    const events = new RunEvents(runId, sessionKey, clients, isRecovered);
    events.status('preparing_context');
    return {
      ...options,
      onStored: () => events.start(),
      deliver: (delivery) => events.deliver(delivery),
      onDelay: ({ text }) => events.notice(text),
      onEnd: (result) => events.end(result),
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
): SentMessage {
  return {
    sessionKey,
    text: message,
    ...(owner !== undefined && { owner }),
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
      queueMode: z.enum(['steer', 'followup', 'collect', 'interrupt']).optional(),
      replyToId: z.string().min(1).optional(),
      suppressCommandInterpretation: z.boolean().optional(),
      sessionId: z.string().min(1).optional(),
      expectedLeafEntryId: z.string().min(1).nullable().optional(),
    }),
    run(params) {
      const message = { ...toMessage(params.sessionKey, params), literal: params.suppressCommandInterpretation };
      const hasExpectation = params.sessionId !== undefined || params.expectedLeafEntryId !== undefined;
      return runs.start(params.idempotencyKey, message, {
        timeoutMs: params.timeoutMs,
        replyToId: params.replyToId,
        interrupt: params.queueMode === 'interrupt' || undefined,
        precondition: hasExpectation ? ({ key }) => requireExpected(api, key, params) : undefined,
      });
    },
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
          timeoutMs: params.timeoutMs,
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
