import { definePlugin, duration, type Plugin, z } from '@threadkeep/sdk';
import { BUNDLED, repeat, replyAddress } from '@threadkeep/util';

const PROMPT =
  'This is a heartbeat, not a message from the user. If HEARTBEAT.md exists in your workspace, do what it says. If nothing needs the user’s attention, reply with only NO_REPLY.';

const schema = z.object({
  every: duration('m').prefault(0).describe('The time between heartbeats; 0, the default, is off.'),
  prompt: z.string().trim().min(1).default(PROMPT).describe('What the agent is told.'),
  session: z.string().default('main').describe('The session that they run in.'),
  model: z.string().optional().describe('The session’s model by default.'),
  target: z.string().default('none').describe('`none`, `last` or a channel.'),
  to: z.coerce.string().optional().describe('The recipient on that channel.'),
});

/** Gives the agent a turn at intervals, so that it can speak first. */
export const heartbeat: Plugin = definePlugin({
  name: 'heartbeat',
  ...BUNDLED,
  requires: ['inbox'],
  uses: ['storage'],
  config: { 'agents.defaults.heartbeat': schema },
  setup(api) {
    const { every, prompt, session, model, target, to } = api.config['agents.defaults.heartbeat'];
    // What OpenClaw's HEARTBEAT.md files ask for in place of NO_REPLY.
    api.on('filterDelivery', (delivery, { message }) =>
      message.system && /^\W*HEARTBEAT_OK\W*$/.test(delivery.text) ? { withheld: 'HEARTBEAT_OK' } : delivery,
    );
    if (every === 0) return;

    async function beat(): Promise<void> {
      const { key } = await api.resolve(session);
      if (api.isBusy(key) || (await api.use('inbox').waiting(key)).length > 0) return;
      const replyTo = target === 'none' ? undefined : replyAddress(target, to, await api.use('storage').get(key));
      // Gateways that share a storage give one interval the same id, so only one of them runs it.
      const id = `heartbeat:${key}:${Math.floor(api.clock.now() / every)}`;
      await api.use('inbox').accept({ id, text: prompt, sessionKey: key, system: 'heartbeat', model, replyTo });
    }
    api.onServe(() => repeat(api, 'The heartbeat', every, beat));
  },
});
