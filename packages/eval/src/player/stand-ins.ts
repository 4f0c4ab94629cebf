import { traitsOf } from '@threadkeep/formats';
import { setUpPartly } from '@threadkeep/library/internal';
import type { AssistantMessage, Message, ModelInfo, ModelRequest, Plugin, Workspace } from '@threadkeep/sdk';
import { assistantMessage, textOf } from '@threadkeep/transcript';
import { hashOf } from '@threadkeep/util';

const SUMMARY_TOKENS = 1000;
const NOTE_TOKENS = 100;
const NOTE = 'memory/notes.md';
const HEADINGS = ['Decisions', 'Open TODOs', 'Constraints/Rules', 'Pending user asks', 'Exact identifiers'];

const filler = (tokens: number): string => ' text'.repeat(Math.ceil(tokens));

/** An answer of about the size that a model would give: a summary or, in a flush, one note and then the end. */
export function housekeepingAnswer(request: ModelRequest, isFlush: boolean, timestamp: number): AssistantMessage {
  const answer = (content: AssistantMessage['content'][number]): AssistantMessage =>
    assistantMessage(request.model, {
      content: [content],
      stopReason: content.type === 'toolCall' ? 'toolUse' : 'stop',
      timestamp,
    });
  const last = request.messages.at(-1);
  if (!isFlush) {
    const tokens = Math.min(SUMMARY_TOKENS, (request.maxOutputTokens ?? Infinity) / 3) / HEADINGS.length;
    // No two summaries are alike, or the second would be read from the cache.
    const mark = hashOf(last && textOf(last), request.messages.length).slice(0, 8);
    return answer({
      type: 'text',
      text: HEADINGS.map((heading) => `## ${heading}\n${mark}${filler(tokens)}`).join('\n'),
    });
  }
  if (last?.role === 'toolResult') return answer({ type: 'text', text: 'NO_REPLY' });
  return answer({
    type: 'toolCall',
    id: 'note',
    name: 'write',
    arguments: { path: NOTE, content: filler(NOTE_TOKENS) },
  });
}

/** The same workspace, with its settings, but without files: its folder may lie outside the replay's. */
export function withoutFiles(workspace: Plugin): Plugin {
  return {
    ...workspace,
    setup(api) {
      const provide = (_slot: 'workspace', real: Workspace): void =>
        api.provide('workspace', {
          access: (route) => real.access(route),
          notePath: () => NOTE,
          noteDates: async () => [],
          readNote: async () => '',
          appendNote: async () => {},
        });
      return setUpPartly(workspace, api, ['on', 'registerTool', 'onServe'], { provide });
    },
  };
}

/** The name of the policy that bills are compared with, and the setting that gives it. */
export const AT_THRESHOLD = {
  name: 'threshold only',
  overrides: { 'plugins.entries.working-set.config.budgetTokens': 'off' },
};

/** A model of no provider, with the cache of the one that is named, or else of the one that gave the last answer. */
export function withCacheOf(model: ModelInfo, name: string | undefined, messages: readonly Message[]): ModelInfo {
  const last = messages.findLast((message) => message.role === 'assistant');
  const [provider = '', ...id] = name?.split('/') ?? [last?.provider, last?.model];
  const { cache } = traitsOf({ provider, id: id.join('/'), api: model.api });
  return { ...model, traits: { ...traitsOf(model), cache }, cacheTtlMs: cache.ttlMs };
}
