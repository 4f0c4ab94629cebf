// What a session is doing now: its running turn, its compaction, and its next request.
import { findSession, nextRequest } from '@threadkeep/conventions';
import { modelName, type ModelRequest, type PluginApi, type ToolSpec, z } from '@threadkeep/sdk';
import { countOverhead, toModelMessage } from '@threadkeep/transcript';
import { LRUCache } from 'lru-cache';
import { type Content, contentOf, isItem } from './items.js';

const MAX_RUNNING = 10_000;
const ENDS_OF_A_COMPACTION = ['summaryWritten', 'compacted', 'reset', 'removed'];
const REMEMBERED = { maxSize: 4 * 2 ** 20, ttl: 24 * 60 * 60_000 };
/** A guess, since measuring every schema before each request would slow it. */
const BYTES_PER_TOOL = 1000;

/** What `sessions.activity` returns. */
export interface Activity {
  /** The turn that this gateway is running, whoever started it. */
  turn?: {
    messageId?: string;
    startedAt: number;
    /** The latest response so far, and the item that it follows. */
    draft?: { text: string; afterId?: string };
  };
  /** A summary is being written or, with `failure`, the latest one failed. It is forgotten at a restart. */
  compaction?: { failure?: string };
}

/** Keeps the running turns, so that a page that opens in the middle of one can show it. */
export function registerActivity(api: PluginApi): void {
  // An attempt that will be repeated has no `afterTurn`. Its entry is stale once the session is free.
  const running = new LRUCache<string, NonNullable<Activity['turn']>>({ max: MAX_RUNNING });

  api.on('prepareContext', (_request, { turn }) => {
    if (!turn || running.get(turn.route.key)?.startedAt === turn.startedAt) return;
    running.set(turn.route.key, { messageId: turn.message.id, startedAt: turn.startedAt });
  });
  api.on('afterTurn', ({ route }) => void running.delete(route.key));
  api.on('eraseSession', ({ route }) => void running.delete(route.key));
  api.on(
    'filterDelivery',
    ({ kind, text }, { route, session }) => {
      const turn = kind === 'draft' && running.get(route.key);
      if (turn) turn.draft = { text, afterId: session.branch.findLast(isItem)?.id };
    },
    { order: 'post' },
  );

  const compactions = new LRUCache<string, NonNullable<Activity['compaction']>>({ max: MAX_RUNNING });
  api.on('planSummary', ({ params }) => void compactions.set(params.sessionKey, {}));
  api.on('event', (event) => {
    // One that a reset has cancelled fails too, and is no news.
    if (event.type === 'compactionFailed' && compactions.has(event.sessionKey))
      compactions.set(event.sessionKey, { failure: api.redact(event.reason) });
    else if (ENDS_OF_A_COMPACTION.includes(event.type)) compactions.delete(event.sessionKey);
  });

  api.registerMethod({
    name: 'sessions.activity',
    description:
      'The turn that this gateway is running in a session, with its answer so far, and how its compaction stands.',
    readOnly: true,
    params: z.strictObject({ key: z.string() }),
    async run(params): Promise<Activity> {
      const { key } = await api.resolve(params.key);
      return { turn: api.isBusy(key) ? running.get(key) : undefined, compaction: compactions.get(key) };
    },
  });
}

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
