import { findSession, nextRequest } from '@threadkeep/conventions';
import { modelName, type ModelRequest, type PluginApi, type ToolSpec, z } from '@threadkeep/sdk';
import { countOverhead, toModelMessage } from '@threadkeep/transcript';
import { LRUCache } from 'lru-cache';
import { type Content, contentOf } from './items.js';

const REMEMBERED = { maxSize: 4 * 2 ** 20, ttl: 24 * 60 * 60_000 };
/** A guess, since measuring every schema before each request would slow it. */
const BYTES_PER_TOOL = 1000;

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
  const lastSent = new LRUCache<string, Pick<ModelRequest, 'system' | 'tools'>>({
    ...REMEMBERED,
    sizeCalculation: ({ system, tools }) => system.length + (tools.length + 1) * BYTES_PER_TOOL,
  });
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
      const { route } = await findSession(api, params);
      const session = await api.read(route.key);
      const last = lastSent.get(route.key);
      const request = await nextRequest(api, session, route, last);
      const tokenizer = api.use('tokenizer');
      return {
        model: modelName(request.model),
        thinkingLevel: request.thinkingLevel,
        system: request.system,
        lastSystem: last?.system === request.system ? undefined : last?.system,
        isPromptUnknown: session.row?.verbatim === true && !last,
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
