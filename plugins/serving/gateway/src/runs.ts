// The methods that start and cancel clients' turns.
import { randomUUID } from 'node:crypto';
import { requireSessionId, RUN_PREFIX, runIdOf, visibleEntries, type VisibleEntry } from '@threadkeep/conventions';
import { type AcceptOptions, type Host, type InboundMessage, type PluginApi, z } from '@threadkeep/sdk';
import { excerpt, textOf } from '@threadkeep/transcript';
import { invalidRequest, Lanes } from '@threadkeep/util';
import type { Clients } from './clients.js';
import { ProtocolError } from './errors.js';
import { RunEvents } from './run-events.js';

const RECENT_MESSAGES = 200;
const QUOTED_CHARS = 4000;

async function findEntry(host: Host, key: string, id: string): Promise<VisibleEntry | undefined> {
  const among = async (count: number): Promise<VisibleEntry | undefined> =>
    visibleEntries(await host.use('storage').readTail({ key }, count)).find((entry) => entry.id === id);
  return (await among(RECENT_MESSAGES)) ?? among(Infinity);
}

/** A message that waits will come before the client's, so it counts as a change. */
async function endsAt(host: Host, key: string, id: string | null): Promise<boolean> {
  if ((await host.use('inbox').waiting(key)).length > 0) return false;
  const last = visibleEntries(await host.use('storage').readTail({ key }, RECENT_MESSAGES)).at(-1);
  return (last?.id ?? null) === id;
}

/** Fails with `SESSION_CHANGED` unless the conversation is as the client expects. With its id, it may have grown. */
async function requireExpected(
  host: Host,
  key: string,
  { sessionId, expectedLeafEntryId: leafId }: { sessionId?: string; expectedLeafEntryId?: string | null },
): Promise<void> {
  requireSessionId(await host.use('storage').get(key), sessionId);
  if (leafId === undefined) return;
  if (await (sessionId && leafId ? findEntry(host, key, leafId) : endsAt(host, key, leafId))) return;
  throw new ProtocolError(
    'SESSION_CHANGED',
    'The conversation has changed since expectedLeafEntryId, so the message was not taken. Read chat.history again.',
    { reason: 'active-leaf-changed' },
  );
}

/** What the model is told of the message that a client replies to. */
async function quoteOf(host: Host, sessionKey: string, id: string): Promise<string> {
  const { key } = await host.resolve(sessionKey);
  const entry = await findEntry(host, key, id);
  if (!entry) throw invalidRequest(`replyToId names no message of ${key}. Take an id from chat.history.`);
  return `[In reply to the ${entry.message.role}’s message]\n${excerpt(textOf(entry.message), QUOTED_CHARS)}`;
}

type SentMessage = InboundMessage & { sessionKey: string };
type StartOptions = Pick<AcceptOptions, 'interrupt' | 'precondition'> & { timeoutMs?: number; replyToId?: string };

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

/** The turns that clients start. They go on when the client leaves, and after a restart. */
export function registerRuns(api: PluginApi, clients: Clients): void {
  const sessions = new Lanes();

  async function start(
    runId: string,
    message: SentMessage,
    { timeoutMs, replyToId, ...options }: StartOptions,
  ): Promise<{ runId: string; status: string }> {
    const signal = timeoutMs ? AbortSignal.timeout(timeoutMs) : undefined;
    // A reply waits for its quote, and the session's next message must not overtake it.
    const { receipt } = await sessions.run(message.sessionKey, async () => {
      const quoted = replyToId && (await quoteOf(api, message.sessionKey, replyToId));
      const identified = { ...message, quoted, id: RUN_PREFIX + runId };
      return { receipt: api.use('inbox').accept(identified, { ...options, signal }) };
    });
    const { status } = await receipt;
    return { runId, status: status === 'done' ? 'ok' : status };
  }

  /** Cancels one run, or everything in the session whoever started it. */
  async function abort(sessionKey: string, runId?: string): Promise<{ aborted: boolean; runIds: string[] }> {
    const { key } = await api.resolve(sessionKey);
    const ids = await api.use('inbox').cancel(key, runId && RUN_PREFIX + runId);
    const others = runId === undefined ? api.interrupt(key) : 0;
    const runIds = ids.flatMap((id) => runIdOf(id) ?? []);
    return { aborted: ids.length + others > 0, runIds };
  }

  // Every run sends its events from here, whether it was accepted just now or before a restart.
  api.on('followMessage', (options, { message, sessionKey, isRecovered }) => {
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
  });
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
      return start(params.idempotencyKey, message, {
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
        start(idempotencyKey, toMessage(params.key, params), {
          timeoutMs: params.timeoutMs,
          interrupt: name === 'sessions.steer' || undefined,
        }),
    });
  }
  api.registerMethod({
    name: 'chat.abort',
    description: 'Cancels one run, or all of a session’s.',
    params: z.strictObject({ sessionKey: z.string(), runId: runId.optional() }),
    run: async (params) => ({ ok: true, ...(await abort(params.sessionKey, params.runId)) }),
  });
  api.registerMethod({
    name: 'sessions.abort',
    description: 'The same.',
    params: z.strictObject({ key: z.string(), runId: runId.optional() }),
    async run(params) {
      const { aborted, runIds } = await abort(params.key, params.runId);
      return { ok: true, abortedRunId: runIds[0] ?? null, status: aborted ? 'aborted' : 'no-active-run' };
    },
  });
}
