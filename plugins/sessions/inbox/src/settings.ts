import { duration, type PluginApi, z } from '@threadkeep/sdk';

export const options = z.object({
  retryFor: duration('m')
    .prefault('1h')
    .describe('How long a message waits for a failing model before it becomes a dead letter.'),
  tellAfter: duration('s').prefault('30s').describe('When the sender of a waiting message is told of the delay.'),
});

/** Both options are in milliseconds. */
export type InboxApi = PluginApi<Record<never, never>, typeof options>;
