import { type Branch, parseKey, type Route, z } from '@threadkeep/sdk';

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

/** When a session expires. An absent field never expires it. */
export interface ResetPolicy {
  atHour?: number;
  idleMinutes?: number;
}

function ruleFor(settings: Settings, route: Route, channel: string | undefined): z.output<typeof rule> {
  const byChannel = Object.entries(settings.resetByChannel).find(
    ([name]) => name.toLowerCase() === channel?.toLowerCase(),
  );
  if (byChannel) return byChannel[1];
  const { reset, resetByType: types, idleMinutes } = settings;
  if (!reset && !types && idleMinutes) return { mode: 'idle', idleMinutes };
  const byChat = route.chatType === 'direct' ? (types?.direct ?? types?.dm) : types?.group;
  return { idleMinutes, ...reset, ...(parseKey(route.key).isThread ? types?.thread : byChat) };
}

export function policyFor(settings: Settings, route: Route, channel: string | undefined): ResetPolicy {
  const { mode = 'daily', atHour = 4, idleMinutes } = ruleFor(settings, route, channel);
  if (mode === 'none') return {};
  return mode === 'idle' ? { idleMinutes: idleMinutes ?? 60 } : { atHour, idleMinutes };
}

/** The latest `atHour` o'clock in host time. An hour that the clocks skip counts as the first instant after it. */
function lastBoundary(now: number, atHour: number): number {
  const today = new Date(now);
  const on = (daysAgo: number): number =>
    new Date(today.getFullYear(), today.getMonth(), today.getDate() - daysAgo, atHour).getTime();
  return on(0) <= now ? on(0) : on(1);
}

/** When a person last got an answer; 0 if the latest request was not a person's. */
export function answeredAt(branch: Branch): number {
  const messages = branch.filter((entry) => entry.type === 'message');
  const request = messages.map(({ message }) => message).findLast((message) => message.role === 'user');
  const answer = messages.at(-1);
  return request && !request.provenance && answer?.message.role === 'assistant' ? Date.parse(answer.timestamp) || 0 : 0;
}

/** Why a session has expired, in words for its user; undefined while it is fresh. */
export function expiry(
  { atHour, idleMinutes }: ResetPolicy,
  times: { startedAt: number; lastInteractionAt: number; answeredAt: number },
  now: number,
): string | undefined {
  const { startedAt, lastInteractionAt } = times;
  if (idleMinutes && now > lastInteractionAt + idleMinutes * 60_000) return `idle for over ${idleMinutes} minutes`;
  // A time in the future is from a clock that was wrong.
  const hasPaused = [lastInteractionAt, times.answeredAt].every((time) => Math.abs(now - time) >= PAUSE_MS);
  if (atHour !== undefined && hasPaused && startedAt < lastBoundary(now, atHour))
    return `daily reset at ${String(atHour).padStart(2, '0')}:00`;
  return undefined;
}
