import { findSession, sizingModel } from '@threadkeep/conventions';
import { modelName, type ModelRequest, parseKey, type PluginApi, type ToolSpec, z } from '@threadkeep/sdk';
import { countOverhead, outgoingMessages, toModelMessage } from '@threadkeep/transcript';
import { LRUCache } from 'lru-cache';
import { type Content, contentOf } from './items.js';

const REMEMBERED_SESSIONS = 200;

/** What `sessions.request` returns. Tokens are the tokenizer's count. */
export interface ShownRequest {
  model: string;
  thinkingLevel?: string;
  system: string;
  /** That of the last call, if it was another: a turn can add its own, and files change. */
  lastSystem?: string;
  /** The system prompt and tools come with each call from a program, and it has made none since the gateway started. */
  isPromptUnknown: boolean;
  tools: ToolSpec[];
  overheadTokens: number;
  messages: (Content & { role: 'user' | 'assistant' | 'toolResult'; toolName?: string; tokens: number })[];
}

const specOf = ({ name, description, parameters }: ToolSpec): ToolSpec => ({ name, description, parameters });

/** Shows the request that a session's next turn starts from, made by the same taps as that turn's. */
export function registerRequest(api: PluginApi): void {
  const lastSent = new LRUCache<string, Pick<ModelRequest, 'system' | 'tools'>>({ max: REMEMBERED_SESSIONS });
  api.on(
    'prepareContext',
    ({ system, tools }, { route, exchange }) => {
      if (exchange) lastSent.set(route.key, { system, tools: tools.map(specOf) });
    },
    { order: 'measure' },
  );
  api.on('eraseSession', ({ route }) => void lastSent.delete(route.key));

  api.registerMethod({
    name: 'sessions.request',
    description:
      'The request that the session’s next message would be added to: system prompt, tools and messages, as they are sent.',
    readOnly: true,
    params: z.strictObject({ key: z.string() }),
    async run(params): Promise<ShownRequest> {
      const found = await findSession(api, params);
      // A session under a program's own loop has that program's prompt, to which nothing is added.
      const verbatim = parseKey(found.route.key).rest.startsWith('app:');
      const route = { ...found.route, verbatim };
      const session = await api.read(route.key);
      const last = lastSent.get(route.key);
      const prompt = verbatim ? (last ?? { system: '', tools: [] }) : { system: '', tools: api.toolsFor(route) };
      const model = await sizingModel(api.use('models'), session);
      const { thinkingLevel } = found.row;
      const given = { ...prompt, model, thinkingLevel, messages: outgoingMessages(session.branch) };
      const request = await api.call('prepareContext', given, { route, session });
      const tokenizer = api.use('tokenizer');
      return {
        model: modelName(model),
        thinkingLevel: request.thinkingLevel,
        system: request.system,
        lastSystem: last?.system === request.system ? undefined : last?.system,
        isPromptUnknown: verbatim && !last,
        tools: request.tools.map(specOf),
        overheadTokens: countOverhead(request, tokenizer),
        messages: request.messages.flatMap((prepared) => {
          const message = toModelMessage(prepared);
          if (!message) return [];
          const toolName = message.role === 'toolResult' ? message.toolName : undefined;
          return [
            { ...contentOf(message, true), role: message.role, toolName, tokens: tokenizer.countMessage(prepared) },
          ];
        }),
      };
    },
  });
}
