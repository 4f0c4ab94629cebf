import { duration, normalizeAgentId, type PluginApi, timeZone, z } from '@threadkeep/sdk';

const clockTime = z.string().regex(/^(([01]\d|2[0-3]):[0-5]\d|24:00)$/, 'Give a time such as "08:30"');

const heartbeat = z.object({
  every: duration('m').optional().describe('The time between heartbeats; 0, the default, is off.'),
  activeHours: z
    .object({
      start: clockTime.default('00:00').describe('No heartbeat runs before this time.'),
      end: clockTime.default('24:00').describe('Nor from this time on. It may be on the next day.'),
      timezone: z
        .union([z.enum(['user', 'local']), timeZone])
        .default('user')
        .describe('`user` is `userTimezone`, and `local` the host’s.'),
    })
    .optional(),
  prompt: z.string().trim().min(1).optional().describe('What the agent is told, in place of the built-in text.'),
  session: z.string().optional().describe('The session that they run in; the main one by default.'),
  isolatedSession: z.boolean().optional().describe('Runs each in a new transcript, without that session’s history.'),
  lightContext: z.boolean().optional().describe('Leaves the workspace’s files out of the system prompt.'),
  model: z.string().optional().describe('The session’s model by default.'),
  timeoutSeconds: z.number().nonnegative().optional().describe('How long one may take.'),
  target: z.string().optional().describe('`none`, the default, `last`, `owner` or a channel.'),
  to: z.coerce.string().optional().describe('The recipient on that channel.'),
  accountId: z.string().optional().describe('The account on that channel.'),
});

export const config = {
  'agents.defaults.heartbeat': heartbeat.extend({
    agentId: z.string().optional().describe('Whose heartbeat it is; the default agent’s otherwise.'),
  }),
  'agents.list': z.array(z.object({ id: z.string(), heartbeat: heartbeat.optional() })).default([]),
  // Their owners check and describe these.
  'agents.defaults.userTimezone': z.string().optional(),
  'commands.ownerAllowFrom': z.array(z.union([z.string(), z.number()])).default([]),
};

export type HeartbeatApi = PluginApi<typeof config>;

export type Settings = HeartbeatApi['config']['agents.defaults.heartbeat'];

/** If any agent has a heartbeat of its own, only such agents have one. */
export function heartbeatsIn(api: HeartbeatApi): Settings[] {
  const { 'agents.defaults.heartbeat': defaults, 'agents.list': agents } = api.config;
  const own = agents.flatMap(({ id, heartbeat: given }) =>
    given ? [{ ...defaults, ...given, agentId: normalizeAgentId(id) }] : [],
  );
  return own.length > 0 ? own : [defaults];
}
