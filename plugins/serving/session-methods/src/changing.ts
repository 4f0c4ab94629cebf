import { findSession, modelChoicePatch, refuseName, requireSessionId, resolveExactly } from '@threadkeep/conventions';
import { agentIdOf, callPlugin, type PluginApi, type Session, ThreadkeepError, z } from '@threadkeep/sdk';
import { assistantMessage } from '@threadkeep/transcript';
import { invalidRequest } from '@threadkeep/util';
import { modelOf } from './summary.js';

const level = z.string().max(40).nullable();
const INJECTED = { provider: 'openclaw', id: 'gateway-injected', api: 'openai-responses', contextWindow: 0 };

export function registerChanging(api: PluginApi): void {
  api.registerMethod({
    name: 'sessions.patch',
    description: 'Sets a session’s label, model or toggles; `null` clears one.',
    params: z
      .strictObject({
        label: z.string().max(200).nullable(),
        model: z.string().nullable(),
        fastMode: z.boolean().nullable(),
        sendPolicy: z.enum(['allow', 'deny']).nullable(),

        thinkingLevel: level,
        verboseLevel: level,
        reasoningLevel: level,
        elevatedLevel: level,
        responseUsage: level,
      })
      .partial()
      .extend({ key: z.string(), expectedSessionId: z.string().optional() }),
    async run({ key: sessionKey, expectedSessionId, model, ...fields }) {
      const route = await api.resolve(sessionKey);
      await refuseName(api, sessionKey, route);
      const { key, patch: routed } = route;
      const chosen = model ? await api.use('models').resolve(model) : undefined;
      const choice = model === undefined ? {} : modelChoicePatch(chosen);
      const entry = await api.hold(key, async (session) => {
        requireSessionId(session.row, expectedSessionId);
        const rotate = session.row ? undefined : { previous: 'archive' as const };
        await session.commit({ rotate, patch: { ...routed, ...fields, ...choice } });
        return session.row;
      });
      const resolved = await modelOf(api, agentIdOf(key), entry);
      return {
        ok: true,
        path: api.use('storage').describe(agentIdOf(key)),
        key,
        entry,
        resolved: { modelProvider: resolved?.provider, model: resolved?.id },
      };
    },
  });

  api.registerMethod({
    name: 'chat.inject',
    description: 'Adds a note to the history. No model runs, or is shown it.',
    params: z.strictObject({
      sessionKey: z.string(),
      message: z.string().min(1),
      label: z.string().max(200).optional(),
    }),
    async run({ sessionKey, message, label }) {
      const { route } = await findSession(api, { key: sessionKey });
      const content = [{ type: 'text' as const, text: label ? `[${label}]\n\n${message}` : message }];
      const note = assistantMessage(INJECTED, { content, stopReason: 'stop', timestamp: api.clock.now() });
      const [entry] = await api.hold(route.key, (session) =>
        session.commit({ append: [{ type: 'message', message: note }] }),
      );
      return { ok: true, messageId: entry?.id };
    },
  });

  api.registerMethod({
    name: 'sessions.delete',
    description:
      'Removes a row, other than the main session’s. Its transcript is archived until cleanup removes it. With `deleteTranscript`, it does `sessions.erase`.',
    params: z.strictObject({
      key: z.string(),
      deleteTranscript: z.boolean().optional(),
      expectedSessionId: z.string().optional(),
      expectedSessionUpdatedAt: z.number().optional(),
    }),
    async run({ key: sessionKey, deleteTranscript, expectedSessionId, expectedSessionUpdatedAt }, caller) {
      const route = await resolveExactly(api, sessionKey);
      await refuseName(api, sessionKey, route);
      const { key, main } = route;
      if (main) throw invalidRequest(`Cannot delete the main session (${key}). Reset or erase it instead.`);
      function requireUnchanged({ row }: Session): void {
        requireSessionId(row, expectedSessionId);
        if (expectedSessionUpdatedAt !== undefined && row?.updatedAt !== expectedSessionUpdatedAt)
          throw new ThreadkeepError(
            'SESSION_CHANGED',
            `${key} has changed since expectedSessionUpdatedAt. Nothing was deleted.`,
          );
      }
      if (deleteTranscript) {
        // An erasure cancels a running turn, so it waits for one only to check what the caller expects.
        if (expectedSessionId !== undefined || expectedSessionUpdatedAt !== undefined)
          await api.hold(key, requireUnchanged);
        const result = await callPlugin(api, 'sessions.erase', { key }, caller);
        if (!result) throw invalidRequest('deleteTranscript needs the erasure plugin. Nothing was deleted.');
        const { hadSession, erased, kept } = result;
        return { ok: true, key, deleted: hadSession, archived: [], erased, kept };
      }
      const deleted = await api.hold(key, async (session) => {
        requireUnchanged(session);
        if (!session.row) return false;
        await session.remove();
        return true;
      });
      return { ok: true, key, deleted, archived: [] };
    },
  });
}
