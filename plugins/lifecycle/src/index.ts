import { type Command, definePlugin, type Plugin, type SessionChange, type Snapshot, type Turn } from '@threadkeep/sdk';
import { BUNDLED } from '@threadkeep/util';
import { conversationCommands } from './earlier.js';
import { forkChange } from './fork.js';
import { registerMethods } from './methods.js';
import { passNotices } from './notices.js';
import { expiry, policyFor, sessionSchema } from './policy.js';
import { reset, resetChange } from './reset.js';

const STARTED = 'New session started.';

/** Starts and forks sessions, expires them, and resets or resumes them on request. */
export const lifecycle: Plugin = definePlugin({
  name: 'lifecycle',
  ...BUNDLED,
  config: { session: sessionSchema },
  setup(api) {
    const settings = api.config.session;
    const expired = new WeakMap<Turn, { reason: string; previous: Snapshot }>();

    api.on('openSession', async (change, turn): Promise<SessionChange> => {
      const { session, message, route } = turn;
      const { row, header } = session;
      const now = api.clock.now();
      const startedAt = row?.sessionStartedAt ?? (Date.parse(header?.timestamp ?? '') || now);
      // Only a person can end a session or keep it fresh.
      const patch = {
        sessionStartedAt: startedAt,
        ...change.patch,
        lastInteractionAt: message.system ? undefined : now,
      };
      if (!row) return (await forkChange(api, route, patch)) ?? { ...change, patch };

      const policy = policyFor(settings, route, message.from?.channel);
      const reason = !message.system && expiry(policy, startedAt, row.lastInteractionAt ?? startedAt, now);
      if (!reason) return { ...change, patch };
      expired.set(turn, { reason, previous: session.snapshot() });
      const next = resetChange(row, route, now);
      return { ...change, rotate: next.rotate, patch: { ...change.patch, ...next.patch } };
    });

    const startAfresh: Command['run'] = async (prompt, turn) => {
      if (!expired.has(turn)) await reset(api, turn.session, turn.route);
      return prompt ? { prompt } : STARTED;
    };
    api.registerCommand({
      name: 'new',
      usage: '[message]',
      description: 'Start a new session and archive this one',
      run: startAfresh,
    });
    api.registerCommand({ name: 'reset', usage: '[message]', description: 'The same as /new', run: startAfresh });
    for (const command of conversationCommands(api)) api.registerCommand(command);
    registerMethods(api);

    api.on(
      'beforeTurn',
      async (turn) => {
        const { route, message, text } = turn;
        const ended = expired.get(turn);
        if (ended) {
          api.emit({ type: 'reset', sessionKey: route.key, route, previous: ended.previous });
          await turn.notify(`New session started (${ended.reason}). /resume brings back the earlier conversation.`);
        }
        if (message.system || !settings.resetTriggers.includes(text.trim().toLowerCase())) return undefined;
        await startAfresh('', turn);
        return { answer: STARTED };
      },
      { order: 'pre' },
    );
    api.on('beforeTurn', passNotices, { order: 'post' });
  },
});
