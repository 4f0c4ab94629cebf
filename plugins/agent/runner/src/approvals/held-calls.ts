// A held call is data in its session's row. So it needs no lease or lane, and ends with a reset or an erasure.
import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import {
  type Branch,
  type Message,
  type Origin,
  type Progress,
  type RowField,
  type Session,
  type Snapshot,
  type ToolCall,
  type ToolOutput,
  type Turn,
  z,
} from '@threadkeep/sdk';
import { entryMessage, history, toolCalls } from '@threadkeep/transcript';
import { fieldsOf } from '@threadkeep/util';

const MAX_CALLS = 20;
const MAX_ARGUMENT_CHARS = 100_000;
const ID_CHARS = 6;

const schema = z.array(
  z.object({
    /** What a person types. */
    id: z.string(),
    /** Never shown in a chat. A message whose id has it comes from the method. */
    token: z.string(),
    name: z.string(),
    /** As the model gave them. The taps change them again when the call runs. */
    arguments: z.record(z.string(), z.unknown()),
    question: z.string(),
    heldAt: z.number(),
    /** Who asked, and with what standing. */
    request: z.object({
      from: z.custom<Origin>().optional(),
      owner: z.boolean(),
      toolsAllow: z.array(z.string()).optional(),
    }),
  }),
);

export type HeldCall = z.output<typeof schema>[number];

export const ROW_FIELDS: Record<string, RowField> = { heldCalls: { schema, lifetime: 'conversation' } };

export const heldCalls = ({ row }: Pick<Snapshot, 'row'>): HeldCall[] => schema.safeParse(row?.heldCalls).data ?? [];

export const isSameSender = (one: Origin | undefined, other: Origin | undefined): boolean =>
  one?.channel === other?.channel && one?.accountId === other?.accountId && one?.senderId === other?.senderId;

export const callsIn = (branch: Branch, callId: string): ToolCall[] =>
  history(branch)
    .flatMap(toolCalls)
    .filter(({ id }) => id === callId);

/** Keeps one of the turn's calls. The same call for the same sender is kept once. */
export async function hold(turn: Turn, callId: string, question: string, now: number): Promise<HeldCall> {
  const { session, message, route } = turn;
  const response = session.branch.findLastIndex((entry) => entryMessage(entry)?.role === 'assistant');
  const [call, twin] = callsIn(session.branch.slice(response), callId);
  if (!call || twin) throw new Error('Not run: it needs approval, and its id does not tell which call it is.');
  const waiting = heldCalls(session);
  const same = waiting.find(
    ({ name, arguments: args, request }) =>
      name === call.name && isDeepStrictEqual(args, call.arguments) && isSameSender(request.from, message.from),
  );
  if (same) return same;
  if (waiting.length >= MAX_CALLS) throw new Error(`Not run: ${MAX_CALLS} calls are waiting for approval already.`);
  if (JSON.stringify(call.arguments).length > MAX_ARGUMENT_CHARS)
    throw new Error(`Not run: it needs approval, and its arguments are over ${MAX_ARGUMENT_CHARS} characters.`);

  const { raw: _raw, messageId: _messageId, ...from } = message.from ?? ({} as Origin);
  const held: HeldCall = {
    id: randomUUID().slice(0, ID_CHARS),
    token: randomUUID(),
    name: call.name,
    arguments: call.arguments,
    question,
    heldAt: now,
    request: { from: message.from && from, owner: route.owner, toolsAllow: route.toolsAllow },
  };
  await session.commit({ patch: { heldCalls: [...waiting, held] } });
  return held;
}

export async function release(session: Session, id: string, progress?: Progress): Promise<void> {
  const others = heldCalls(session).filter((held) => held.id !== id);
  await session.commit({ patch: { heldCalls: others.length > 0 ? others : null }, progress });
}

/** A call without a result would make the history invalid while it waits. */
export function heldResult({ id }: HeldCall): ToolOutput {
  const text = `Not run yet: it waits for approval, as ${id}. Do not call it again. If it is approved, it runs and you get its result.`;
  return { content: [{ type: 'text', text }], details: { heldCallId: id } };
}

export const isHeldResult = (message: Message): boolean =>
  message.role === 'toolResult' && fieldsOf(message.details).heldCallId !== undefined;
