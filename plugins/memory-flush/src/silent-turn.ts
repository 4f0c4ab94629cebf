import {
  type AssistantMessage,
  type Host,
  isThreadkeepError,
  type Message,
  type ModelInfo,
  type ModelRequest,
  type Models,
  type Route,
  type Run,
  type Snapshot,
  type Tool,
  type ToolResultMessage,
} from '@threadkeep/sdk';
import { countPrompt, outgoingMessages, renderInStages } from '@threadkeep/transcript';
import { metered, sessionModels } from '@threadkeep/util';
import { noteTools } from './note-tools.js';
import type { Settings } from './settings.js';

const MAX_CALLS = 8;
const ANSWER_TOKENS = 4096;

/** A conversation to take notes from. */
export interface Subject {
  route: Route;
  session: Snapshot;
  /** What a compaction is taking out. It is enough when the whole context is too large. */
  leaving?: readonly Message[];
  /** The caller's own model. */
  models?: Models;
}

/** Runs the agent on a copy of the conversation. Nothing of the exchange is stored or delivered. */
export async function takeNotes(
  host: Host,
  settings: Settings,
  { route, session, leaving, models: own }: Subject,
  signal: AbortSignal,
): Promise<void> {
  const workspace = host.use('workspace');
  const tokenizer = host.use('tokenizer');
  const service = metered((settings.model ? undefined : own) ?? host.use('models'), host, session.key, 'flush');
  const models: [ModelInfo, ...ModelInfo[]] = settings.model
    ? [await service.resolve(settings.model)]
    : await sessionModels(service, session);
  const date = new Intl.DateTimeFormat('sv', { timeZone: settings.timeZone }).format(host.clock.now());
  const dated = (text: string): string =>
    text.replaceAll('memory/YYYY-MM-DD.md', workspace.notePath(route, date)).replaceAll('YYYY-MM-DD', date);
  const tools: Tool[] = noteTools(workspace, route, date).filter(({ name }) => host.allowsTool(name, route));
  const user = (content: string): Message => ({ role: 'user', content, timestamp: host.clock.now() });

  const prepare = (model: ModelInfo, messages: readonly Message[]): Promise<ModelRequest> =>
    host.call(
      'prepareContext',
      { model, system: dated(settings.systemPrompt), tools, messages: [...messages] },
      { route, session },
    );
  const answerTokens = (model: ModelInfo): number =>
    Math.floor(Math.min(ANSWER_TOKENS, model.contextWindow / 16, model.maxTokens ?? Infinity));
  /** The tokens left when a request has its answer and as much again for tool calls. */
  const spare = async (model: ModelInfo, messages: readonly Message[]): Promise<number> =>
    model.contextWindow - 2 * answerTokens(model) - countPrompt(await prepare(model, messages), tokenizer);

  async function conversations(): Promise<Message[][]> {
    const prompt = user(dated(settings.prompt));
    const whole = outgoingMessages(session.branch);
    for (const messages of leaving ? [whole, leaving] : [whole]) {
      if ((await spare(models[0], [...messages, prompt])) >= 0) return [[...messages, prompt]];
    }
    const room = (await spare(models[0], [prompt])) * 0.8;
    if (room < 200) throw new Error('the system prompt leaves no room in the window');
    const parts = await renderInStages(leaving ?? whole, room, tokenizer.countText);
    return parts.map((part) => [
      user(`A part of the conversation, as a record:\n<history>\n${part}</history>\n\n${dated(settings.prompt)}`),
    ]);
  }

  for (const opening of await conversations()) {
    const recorded: (AssistantMessage | ToolResultMessage)[] = [];
    const request = async (model: ModelInfo): Promise<ModelRequest> => {
      const messages = [...opening, ...recorded];
      const calls = recorded.filter((message) => message.role === 'assistant').length;
      if (calls >= MAX_CALLS || (await spare(model, messages)) < -answerTokens(model))
        throw new Error('the model went on past its room');
      return { ...(await prepare(model, messages)), maxOutputTokens: answerTokens(model) };
    };
    const record: Run['record'] = async (message) => void recorded.push(message);
    await host
      .use('runner')
      .run({ route, signal, models, complete: service.complete, tools, recorded, request, record })
      .catch((error: unknown) => {
        // Saying nothing is what was asked for.
        if (!isThreadkeepError(error, 'NO_ANSWER')) throw error;
      });
  }
}
