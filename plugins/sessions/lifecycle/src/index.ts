import { findSession } from '@threadkeep/conventions';
import { type Command, definePlugin, type Plugin, type SessionChange, z } from '@threadkeep/sdk';
import { BUNDLED } from '@threadkeep/util';
import { conversationCommands, forkChange, OPENCLAW_FIELDS, reset } from './conversations.js';
import { registerMethods } from './methods.js';
import { confineForNotices, NOTICE_FIELDS, passNotices, requireRoom } from './notices.js';
import { expiry, ruleFor, sessionSchema, startOf } from './policy.js';

const STARTED = 'New session started.';

/** Starts and forks sessions, expires them, and resets or resumes them on request. */
export const lifecycle: Plugin = definePlugin({
  name: 'lifecycle',
  ...BUNDLED,
  uses: ['storage', 'models', 'tokenizer', 'compactor', 'inbox'],
  rowFields: {
    sessionStartedAt: { schema: z.number(), lifetime: 'conversation' },
    lastInteractionAt: { schema: z.number(), lifetime: 'conversation' },
    ...NOTICE_FIELDS,
    ...OPENCLAW_FIELDS,
  },
  config: { session: sessionSchema },
  setup(api) {
    const settings = api.config.session;

    api.registerMethod({
      name: 'sessions.expiry',
      description: 'Why a person’s next message would start a new conversation; no `reason` if it would not.',
      readOnly: true,
      params: z.strictObject({ key: z.string() }),
      async run(named) {
        const { route, row } = await findSession(api, named);
        const rule = ruleFor(settings, route, row.lastChannel);
        return { reason: expiry(rule, await api.read(route.key), api.clock.now()) };
      },
    });

    api.on('openSession', async (change, { session, message, route }): Promise<SessionChange> => {
      const now = api.clock.now();
      // Only a person can end a session or keep it fresh.
      const patch = {
        sessionStartedAt: startOf(session, now),
        ...change.patch,
        lastInteractionAt: message.system ? undefined : now,
      };
      if (!session.row) return (await forkChange(api, route, patch)) ?? { ...change, patch };

      const reason = !message.system && expiry(ruleFor(settings, route, message.from?.channel), session, now);
      if (!reason) return { ...change, patch };
      await reset(api, session, route, { progress: { wasReset: true, expiry: reason } });
      return change;
    });

    const startAfresh: Command['run'] = async (prompt, { session, route, progress }) => {
      if (!progress.wasReset) await reset(api, session, route, { progress: { wasReset: true } });
      return prompt ? { prompt } : STARTED;
    };
    const resetCommand = { usage: '[message]', idempotent: true, restricted: true, run: startAfresh };
    api.registerCommand({ ...resetCommand, name: 'new', description: 'Start a new session and archive this one' });
    api.registerCommand({ ...resetCommand, name: 'reset', description: 'The same as /new' });
    for (const command of conversationCommands(api)) api.registerCommand(command);
    registerMethods(api);

    api.on(
      'beforeTurn',
      async (turn) => {
        const { message, text, progress, route } = turn;
        if (typeof progress.expiry === 'string')
          await turn.notify(`New session started (${progress.expiry}). /resume brings back the earlier conversation.`);
        const mayReset = !message.system && !message.literal && (route.commands ?? 'all') === 'all';
        if (!mayReset || !settings.resetTriggers.includes(text.trim().toLowerCase())) return undefined;
        if (turn.signal.aborted && !progress.wasReset) return { answer: '' };
        await startAfresh('', turn);
        return { answer: STARTED };
      },
      { order: 'pre' },
    );
    api.on('routeSession', (route, message) => requireRoom(api, route, message), { order: 'post' });
    api.on('routeSession', (route, message) => confineForNotices(api, route, message), { order: 'post' });
    api.on('beforeTurn', passNotices, { order: 'post' });
  },
});
