import {
  BUNDLED,
  type Command,
  definePlugin,
  type Plugin,
  type SessionChange,
  type Snapshot,
  type Turn,
} from '@threadkeep/sdk';
import { passNotices } from './notices.js';
import { expiry, policyFor, sessionSchema } from './policy.js';
import { resetChange } from './reset.js';

const STARTED = 'New session started.';

/** Starts sessions, expires them, and resets them on request. */
export const lifecycle: Plugin = definePlugin({
  name: 'lifecycle',
  ...BUNDLED,
  config: { session: sessionSchema },
  setup(api) {
    const settings = api.config.session;
    const expired = new WeakMap<Turn, { reason: string; previous: Snapshot }>();

    api.on('openSession', (change, turn): SessionChange => {
      const {
        session: { row, header },
        message,
        route,
      } = turn;
      const now = api.clock.now();
      const startedAt = row?.sessionStartedAt ?? (Date.parse(header?.timestamp ?? '') || now);
      // Only a person can end a session or keep it fresh.
      if (message.system) return { ...change, patch: { ...change.patch, sessionStartedAt: startedAt } };

      const policy = policyFor(settings, route, message.from?.channel);
      const reason = row && expiry(policy, startedAt, row.lastInteractionAt ?? startedAt, now);
      if (!reason)
        return { ...change, patch: { ...change.patch, sessionStartedAt: startedAt, lastInteractionAt: now } };
      expired.set(turn, { reason, previous: turn.session.snapshot() });
      const { rotate, patch } = resetChange(row, route, now);
      return { ...change, rotate, patch: { ...change.patch, ...patch } };
    });

    const announce = ({ route }: Turn, previous: Snapshot): void =>
      api.emit({ type: 'reset', sessionKey: route.key, route, previous });

    const reset: Command['run'] = async (prompt, turn) => {
      if (!expired.has(turn)) {
        const previous = turn.session.snapshot();
        await turn.session.commit(resetChange(previous.row, turn.route, api.clock.now()));
        announce(turn, previous);
      }
      return prompt ? { prompt } : STARTED;
    };
    api.registerCommand({
      name: 'new',
      usage: '[message]',
      description: 'Start a new session and archive this one',
      run: reset,
    });
    api.registerCommand({ name: 'reset', usage: '[message]', description: 'The same as /new', run: reset });

    api.on(
      'beforeTurn',
      async (turn) => {
        const ended = expired.get(turn);
        if (ended) {
          announce(turn, ended.previous);
          await turn.notify(`New session started (${ended.reason}). The earlier conversation is archived.`);
        }
        if (turn.message.system || !settings.resetTriggers.includes(turn.text.trim().toLowerCase())) return undefined;
        await reset('', turn);
        return { answer: STARTED };
      },
      { order: 'pre' },
    );
    api.on('beforeTurn', passNotices, { order: 'post' });
  },
});
