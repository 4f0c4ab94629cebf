import { randomUUID } from 'node:crypto';
import { findSession, modelChoicePatch, requireSessionId, RUN_PREFIX, sessionAddress } from '@threadkeep/conventions';
import { type PluginApi, z } from '@threadkeep/sdk';
import { forkChange, listConversations, reset, resume } from './conversations.js';

export function registerMethods(api: PluginApi): void {
  api.registerMethod({
    name: 'sessions.create',
    description: 'Starts a session, as a fork of `parentSessionKey` if that is given.',
    params: z
      .strictObject({
        ...sessionAddress,
        label: z.string().max(200),
        model: z.string(),
        parentSessionKey: z.string(),
        message: z.string(),
        owner: z.boolean(),
      })
      .partial(),
    async run({ key = `dashboard:${randomUUID()}`, agentId, label, model, parentSessionKey, message, owner }) {
      const claim = owner === undefined ? {} : { owner };
      const route = await api.route({ text: message ?? '', sessionKey: key, agentId, parentSessionKey, ...claim });
      const chosen = model === undefined ? undefined : await api.use('models').resolve(model);
      const choice = chosen && modelChoicePatch(chosen);
      const entry = await api.hold(route.key, async (session) => {
        const patch = { ...route.patch, ...choice, label, sessionStartedAt: session.row ? undefined : api.clock.now() };
        const start = session.row
          ? { patch }
          : ((await forkChange(api, route, patch)) ?? { rotate: { previous: 'archive' as const }, patch });
        await session.commit(start);
        return session.row;
      });
      const runId = message ? randomUUID() : undefined;
      if (message)
        await api.use('inbox').accept({ id: RUN_PREFIX + runId, text: message, sessionKey: route.key, ...claim });
      return { ok: true, key: route.key, sessionId: entry?.sessionId, entry, runStarted: Boolean(runId), runId };
    },
  });

  api.registerMethod({
    name: 'sessions.reset',
    description: 'Archives the conversation and starts another.',
    params: z.strictObject({
      ...sessionAddress,
      reason: z.enum(['new', 'reset']).optional(),
      expectedSessionId: z.string().optional(),
    }),
    async run({ key, agentId, expectedSessionId }) {
      const route = await api.resolve(key, agentId);
      const entry = await api.hold(route.key, async (session) => {
        requireSessionId(session.row, expectedSessionId);
        await reset(api, session, route);
        return session.row;
      });
      return { ok: true, key: route.key, entry };
    },
  });

  api.registerMethod({
    name: 'sessions.history',
    description: 'Lists a key’s conversations, newest first.',
    readOnly: true,
    params: z.strictObject({ ...sessionAddress, limit: z.int().positive().default(100) }),
    async run({ limit, ...named }) {
      const { route } = await findSession(api, named);
      return { sessionKey: route.key, conversations: await listConversations(api, route.key, limit) };
    },
  });

  api.registerMethod({
    name: 'sessions.resume',
    description: 'Goes on with an earlier conversation: the latest, or the one whose `sessionId` starts so.',
    params: z.strictObject({ ...sessionAddress, sessionId: z.string().optional() }),
    async run({ sessionId, ...named }) {
      const { route } = await findSession(api, named);
      return api.hold(route.key, async (session) => {
        const resumedSessionId = await resume(api, session, route, sessionId);
        return { sessionKey: route.key, sessionId: session.row?.sessionId, resumedSessionId };
      });
    },
  });
}
