import { asStored, isSilent, metered, sessionModels, withToolHook } from '@threadkeep/conventions';
import {
  type AssistantMessage,
  type CachedConversation,
  type Host,
  isModelError,
  isThreadkeepError,
  type Message,
  type ModelInfo,
  modelName,
  type ModelRequest,
  type Models,
  type PendingCompaction,
  type Run,
  type Tool,
  type ToolResultMessage,
} from '@threadkeep/sdk';
import { extendConversation, fromCacheOrQuoted } from '@threadkeep/summarize';
import {
  countMessages,
  countPrompt,
  outgoingMessages,
  renderInStages,
  screenMessages,
  textOf,
} from '@threadkeep/transcript';
import { localTime } from '@threadkeep/util';
import { withUnusedIds } from './call-ids.js';
import { addLines, bulletsIn, noteTools } from './note-tools.js';
import type { Settings } from './settings.js';

const MAX_CALLS = 8;
const ANSWER_TOKENS = 4096;
const THINKING_TOKENS = 16_384;

/** A conversation to take notes from. */
export interface Subject extends Pick<PendingCompaction, 'route' | 'session' | 'models'> {
  /** What a compaction is taking out. It is enough when the whole context is too large. */
  leaving?: readonly Message[];
  conversation?: CachedConversation;
}

type Chain = [ModelInfo, ...ModelInfo[]];
type Recorded = (AssistantMessage | ToolResultMessage)[];

/** The model ran out of room before it had saved its notes. */
class OutOfRoom extends Error {}

const answerTokens = (model: ModelInfo): number =>
  Math.floor(Math.min(ANSWER_TOKENS, model.contextWindow / 16, model.maxTokens ?? Infinity));

/** For a model that thinks before it answers, whatever it is asked. */
const thinkerTokens = (model: ModelInfo): number =>
  Math.floor(Math.min(THINKING_TOKENS, model.contextWindow * 0.4, model.maxTokens ?? Infinity));

/** Runs the agent on a copy of the conversation. Nothing of the exchange is stored or delivered. */
export class SilentTurn {
  readonly #service: Models;
  readonly #date: string;
  /** All that may run, whichever tools the model is offered. */
  readonly #tools: Tool[];

  constructor(
    private readonly host: Host,
    private readonly settings: Settings,
    private readonly subject: Subject,
    private readonly signal: AbortSignal,
    private readonly onCall: () => void,
  ) {
    const { route, session, models } = subject;
    const service = (settings.model ? undefined : models) ?? route.models ?? host.use('models');
    this.#service = metered(service, host, session.key, 'flush');
    this.#date = localTime(host.clock.now(), settings.timeZone).date;
    this.#tools = noteTools(host.use('workspace'), route, this.#date)
      .filter(({ name }) => host.allowsTool(name, route))
      .map((tool) => withToolHook(host, tool));
  }

  async takeNotes(): Promise<void> {
    const { settings, subject } = this;
    const models: Chain = settings.model
      ? [await this.#service.resolve(settings.model, subject.session.row)]
      : await sessionModels(this.#service, subject.session);
    await fromCacheOrQuoted({
      request: await this.#extension(models[0]),
      fromCache: (opening) => this.#fromCache(opening),
      deservesQuoted: (error) => isModelError(error) || error instanceof OutOfRoom,
      quoted: async () => {
        const mayThink = (settings.thinkingLevel ?? 'off') !== 'off';
        await this.#fromHistory(models, mayThink ? thinkerTokens : answerTokens).catch((error: unknown) => {
          if (mayThink || !(error instanceof OutOfRoom)) throw error;
          return this.#fromHistory(models, thinkerTokens);
        });
      },
    });
  }

  /** The conversation that the provider has cached, with the request for notes added. */
  async #extension(model: ModelInfo): Promise<ModelRequest | undefined> {
    const { host, settings, subject } = this;
    const { conversation, session, leaving } = subject;
    if (!conversation || modelName(conversation.request.model) !== modelName(model)) return undefined;
    // The model may since have turned out to have a smaller window.
    const cached = { ...conversation, request: { ...conversation.request, model } };
    return extendConversation(cached, {
      instruction: this.#dated(`${settings.systemPrompt}\n\n${settings.prompt}`.trim()),
      mustRead: await this.#screened(leaving ?? outgoingMessages(session.branch), [model]),
      answerTokens: { least: answerTokens(model), most: 2 * answerTokens(model) },
      thinkingLevel: settings.thinkingLevel,
      countTokens: host.use('tokenizer').countText,
    });
  }

  #fromCache(opening: ModelRequest): Promise<void> {
    const tokenizer = this.host.use('tokenizer');
    const { model, messages, cache, maxOutputTokens } = opening;
    const used = (this.subject.conversation?.tokens ?? 0) + countMessages(messages.slice(-1), tokenizer);
    return this.#run([model], async (_model, recorded) => {
      const room = Math.floor((model.contextWindow - used - countMessages(recorded, tokenizer) * 1.2) * 0.9);
      if (room < answerTokens(model) / 4) throw new OutOfRoom('the model went on past its room');
      return {
        ...opening,
        messages: [...messages, ...(await this.#screened(withUnusedIds(recorded, messages), [model]))],
        maxOutputTokens: maxOutputTokens && Math.min(maxOutputTokens, room),
        cache: cache && { ...cache, uncachedMessages: (cache.uncachedMessages ?? 0) + recorded.length },
      };
    });
  }

  /** Sends the history under the flush's own system prompt and tools: whole if it fits, and otherwise in parts. */
  async #fromHistory(models: Chain, outputTokens: (model: ModelInfo) => number): Promise<void> {
    const { host, settings, subject } = this;
    const { route, session, leaving } = subject;
    const tokenizer = host.use('tokenizer');
    const user = (content: string): Message => ({ role: 'user', content, timestamp: host.clock.now() });
    const prepare = (model: ModelInfo, messages: readonly Message[]): Promise<ModelRequest> => {
      const { systemPrompt, thinkingLevel = 'off' } = settings;
      const request = {
        model,
        system: this.#dated(systemPrompt),
        tools: this.#tools,
        messages: [...messages],
        thinkingLevel,
      };
      return host.call('prepareContext', request, { route, session });
    };
    /** The tokens left when a request has its answer, and room for its tool calls in the next one. */
    const spare = async (model: ModelInfo, messages: readonly Message[]): Promise<number> =>
      model.contextWindow -
      outputTokens(model) -
      answerTokens(model) -
      countPrompt(await prepare(model, messages), tokenizer);

    const openings = async (): Promise<Message[][]> => {
      const prompt = this.#dated(settings.prompt);
      const whole = outgoingMessages(session.branch);
      for (const messages of leaving ? [whole, leaving] : [whole]) {
        if ((await spare(models[0], [...messages, user(prompt)])) >= 0) return [[...messages, user(prompt)]];
      }
      const room = (await spare(models[0], [user(prompt)])) * 0.8;
      if (room < 200) throw new Error('the system prompt leaves no room in the window');
      const parts = await renderInStages(await this.#screened(leaving ?? whole, models), room, tokenizer.countText);
      return parts.map((part) => [
        user(`A part of the conversation, as a record:\n<history>\n${part}</history>\n\n${prompt}`),
      ]);
    };

    for (const opening of await openings()) {
      await this.#run(models, async (model, recorded) => {
        const messages = [...opening, ...recorded];
        if ((await spare(model, messages)) < -answerTokens(model))
          throw new OutOfRoom('the model went on past its room');
        return { ...(await prepare(model, messages)), maxOutputTokens: outputTokens(model) };
      });
    }
  }

  async #run(models: Chain, prepare: (model: ModelInfo, recorded: Recorded) => Promise<ModelRequest>): Promise<void> {
    const { host, signal } = this;
    const { route } = this.subject;
    const recorded: Recorded = [];
    const responses = (): AssistantMessage[] => recorded.filter((message) => message.role === 'assistant');
    const hasWritten = (): boolean =>
      recorded.some((message) => message.role === 'toolResult' && message.toolName === 'write' && !message.isError);
    const request: Run['request'] = (model) => {
      if (responses().length >= MAX_CALLS) throw new Error(`the model did not stop after ${MAX_CALLS} calls`);
      return prepare(model, recorded);
    };
    const complete: Run['complete'] = (prepared, options) => {
      this.onCall();
      return this.#service.complete(prepared, options);
    };
    const record: Run['record'] = async (message) => void recorded.push(message);
    const run = {
      route,
      signal,
      models,
      complete,
      tools: this.#tools,
      recorded,
      request,
      record,
    };
    await host
      .use('runner')
      .run(run)
      .catch((error: unknown) => {
        // Saying nothing is what was asked for, and notes that are saved need no last word.
        const isDone = isThreadkeepError(error, 'NO_ANSWER') || (error instanceof OutOfRoom && hasWritten());
        if (!isDone) throw error;
      });
    const last = responses().at(-1);
    if (!last || hasWritten()) return;
    if (responses().some(({ stopReason }) => stopReason === 'length') && !isSilent(textOf(last)))
      throw new OutOfRoom('its answer was cut off');
    const notes = bulletsIn(textOf(last), outgoingMessages(this.subject.session.branch));
    if (notes) await addLines(await asStored(host, route.key, notes), host.use('workspace'), route, this.#date, signal);
  }

  async #screened(messages: readonly Message[], readers: readonly ModelInfo[]): Promise<Message[]> {
    const { session, route } = this.subject;
    const shown = await screenMessages(this.host, { session, route, readers }, messages);
    return shown.filter((message) => message !== undefined);
  }

  #dated(text: string): string {
    const path = this.host.use('workspace').notePath(this.subject.route, this.#date);
    return text.replaceAll('memory/YYYY-MM-DD.md', path).replaceAll('YYYY-MM-DD', this.#date);
  }
}
