import { type Branch, parseKey, type Route, type Snapshot, z } from '@threadkeep/sdk';

/** The daily reset waits for this much silence, so that it never parts a question from its answer. */
const PAUSE_MS = 30 * 60_000;

const rule = z.object({
  mode: z.enum(['daily', 'idle', 'none']).optional().describe('`daily` by default; `none` turns automatic resets off.'),
  atHour: z.int().min(0).max(23).optional().describe('The hour of the daily reset, in host time; 4 by default.'),
  idleMinutes: z
    .number()
    .nonnegative()
    .optional()
    .describe('Silence that ends a session; 60 in `idle` mode, else off.'),
});

export const sessionSchema = z.object({
  reset: rule.optional(),
  resetByType: z
    .object({ direct: rule, dm: rule, group: rule, thread: rule })
    .partial()
    .optional()
    .describe('Overrides `reset` field by field.'),
  resetByChannel: z.record(z.string(), rule).default({}).describe('Replaces `reset` and `resetByType` for a channel.'),
  idleMinutes: z
    .number()
    .nonnegative()
    .optional()
    .describe('The older form of `reset.idleMinutes`. Alone, it turns the daily reset off.'),
  resetTriggers: z
    .array(z.string().trim().toLowerCase().min(1))
    .default([])
    .describe('Messages that reset, besides `/new` and `/reset`.'),
});

type Settings = z.output<typeof sessionSchema>;
type Rule = z.output<typeof rule>;

export function ruleFor(settings: Settings, route: Route, channel: string | undefined): Rule {
  const byChannel = Object.entries(settings.resetByChannel).find(
    ([name]) => name.toLowerCase() === channel?.toLowerCase(),
  );
  if (byChannel) return byChannel[1];
  const { reset, resetByType: types, idleMinutes } = settings;
  if (!reset && !types && idleMinutes) return { mode: 'idle', idleMinutes };
  const byChat = route.chatType === 'direct' ? (types?.direct ?? types?.dm) : types?.group;
  return { idleMinutes, ...reset, ...(parseKey(route.key).isThread ? types?.thread : byChat) };
}

/** The latest `atHour` o'clock in host time. An hour that the clocks skip counts as the first instant after it. */
function lastBoundary(now: number, atHour: number): number {
  const today = new Date(now);
  const on = (daysAgo: number): number =>
    new Date(today.getFullYear(), today.getMonth(), today.getDate() - daysAgo, atHour).getTime();
  return on(0) <= now ? on(0) : on(1);
}

/** When a person last got an answer; 0 if the latest request was not a person's. */
function answeredAt(branch: Branch): number {
  const messages = branch.filter((entry) => entry.type === 'message');
  const request = messages.map(({ message }) => message).findLast((message) => message.role === 'user');
  const answer = messages.at(-1);
  return request && !request.provenance && answer?.message.role === 'assistant' ? Date.parse(answer.timestamp) || 0 : 0;
}

/** A time in the future is from a clock that was wrong, and would keep the session from ever ending. */
export const startOf = ({ row, header }: Snapshot, now: number): number =>
  Math.min(now, row?.sessionStartedAt ?? (Date.parse(header?.timestamp ?? '') || now));

/** Why a person's next message would end the conversation, in words for that person; undefined while it is fresh. */
export function expiry(inForce: Rule, session: Snapshot, now: number): string | undefined {
  const { mode = 'daily', atHour = 4, idleMinutes = mode === 'idle' ? 60 : 0 } = inForce;
  if (mode === 'none') return undefined;
  const startedAt = startOf(session, now);
  const lastInteractionAt = session.row?.lastInteractionAt ?? startedAt;
  if (idleMinutes && now > lastInteractionAt + idleMinutes * 60_000) return `idle for over ${idleMinutes} minutes`;
  // A time in the future is from a clock that was wrong.
  const hasPaused = [lastInteractionAt, answeredAt(session.branch)].every((time) => Math.abs(now - time) >= PAUSE_MS);
  if (mode === 'daily' && hasPaused && startedAt < lastBoundary(now, atHour))
    return `daily reset at ${String(atHour).padStart(2, '0')}:00`;
  return undefined;
}
