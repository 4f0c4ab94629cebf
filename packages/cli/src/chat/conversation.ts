import { parseCommand, visibleMessage } from '@threadkeep/conventions';
import { count } from '@threadkeep/library/internal';
import { type Branch, type Delivery, type Entry, isThreadkeepError } from '@threadkeep/sdk';
import type { Choices, CompactionStep, Sent, Step } from '@threadkeep/session-methods';
import { entryMessage, excerpt, failureOf, textOf } from '@threadkeep/transcript';
import { type Block, bold, dim, markdown, oneLine, plain, red, spaced, yellow } from './blocks.js';
import type { Screen } from './screen.js';
import type { Chat } from './types.js';

const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const STORE_WAIT_MS = 1500;
const LONG_SILENCE_MS = 10_000;

/** Shows one turn as it goes: its text, its tool calls, and how it ended. */
class TurnView {
  isStopping = false;
  readonly #startedAt = Date.now();
  #heardAt = Date.now();
  #activity: string;
  /** The reply that is being written. */
  #draft?: Block;
  /** By call id, the tools that have not returned. */
  readonly #tools = new Map<string, string>();
  #hasAnswer = false;
  #hasError = false;

  constructor(
    private readonly screen: Screen,
    readonly command?: string,
  ) {
    this.#activity = command ? `Running /${command}` : 'Sending';
  }

  /** What is happening, and for how long. */
  describe(isCompacting: boolean): string {
    const now = Date.now();
    const seconds = (since: number): string => `${Math.floor((now - since) / 1000)} s`;
    const spinner = SPINNER[Math.floor(now / 120) % SPINNER.length];
    if (this.isStopping) return `${spinner} Stopping… Ctrl-C leaves`;
    let activity = this.#activity;
    if (activity === 'Sending' && now - this.#startedAt > STORE_WAIT_MS) activity = 'Waiting for the session';
    if (this.#tools.size > 0) activity = `Running ${[...new Set(this.#tools.values())].join(', ')}`;
    const notes = [
      seconds(this.#startedAt),
      isCompacting && 'compacting',
      now - this.#heardAt > LONG_SILENCE_MS && `nothing new for ${seconds(this.#heardAt)}`,
      'Ctrl-C stops',
    ];
    return `${spinner} ${activity}… ${notes.filter(Boolean).join(' · ')}`;
  }

  deliver({ kind, text }: Delivery): void {
    if (kind === 'draft' || kind === 'reply') {
      // A draft may end in the middle of a character.
      const layout = spaced(markdown(kind === 'draft' ? text.toWellFormed().replace(/\ufffd$/, '') : text));
      this.#draft ??= this.screen.add(layout);
      this.#draft.replace(layout);
      if (kind === 'reply') this.#draft = undefined;
      this.screen.tui.isStreaming = kind === 'draft';
      this.#hear('Writing');
    }
    this.#hasAnswer ||= kind === 'reply' || kind === 'command';
    this.#hasError ||= kind === 'error';
  }

  step(step: Step): void {
    if (step.type === 'toolCall') {
      const layout = oneLine(`● ${step.name} ${step.detail === '{}' ? '' : step.detail}`, plain);
      this.screen.add(this.#tools.size === 0 ? spaced(layout) : layout);
      this.#tools.set(step.id, step.name);
    }
    if (step.type === 'toolResult') {
      const { id, name, detail, isError } = step;
      this.#tools.delete(id);
      this.screen.add(isError ? oneLine(`✗ ${name} failed: ${detail}`, red) : oneLine(`✓ ${name}: ${detail}`, dim));
    }
    this.#hear(step.type === 'reasoning' ? 'Thinking' : 'Waiting for the model');
  }

  end({ status, error }: Sent): void {
    this.screen.tui.isStreaming = false;
    if (status === 'aborted') this.screen.say('■ ', 'Stopped.', yellow);
    else if (error && !this.#hasError) this.screen.say('✗ ', error.message, red);
    if (status !== 'answered') return;
    // No reply replaced it, so it was taken back.
    if (this.#draft) this.screen.conversation.removeChild(this.#draft);
    if (!this.#hasAnswer) this.screen.say('· ', 'The agent gave no reply.', dim);
  }

  #hear(activity: string): void {
    this.#activity = activity;
    this.#heardAt = Date.now();
  }
}

const MESSAGES_READ = 200;

/** Something that the session held before this chat began. */
interface Earlier {
  kind: 'user' | 'answer' | 'stopped' | 'failure';
  text: string;
}

function earlierOf(entry: Entry): Earlier[] {
  const failure = failureOf(entry);
  if (failure) return [{ kind: 'failure', text: failure.message }];
  const stored = entryMessage(entry);
  const message = stored && visibleMessage(stored);
  if (message?.role === 'user') return [{ kind: 'user', text: textOf(message) }];
  if (message?.role !== 'assistant') return [];
  const text = textOf(message);
  if (message.stopReason === 'aborted') return [{ kind: 'stopped', text }];
  return text ? [{ kind: 'answer', text }] : [];
}

/** The end of the session's conversation, oldest first, without its tool calls. */
async function readEarlier({ client, sessionKey: key }: Chat): Promise<Earlier[]> {
  try {
    const { branch } = await client.call<{ branch: Branch }>('sessions.entries', { key, limit: MESSAGES_READ });
    return branch.flatMap(earlierOf);
  } catch (error) {
    if (isThreadkeepError(error, 'NO_SESSION') || isThreadkeepError(error, 'NO_CONVERSATION')) return [];
    throw error;
  }
}

const MESSAGES_SHOWN = 6;
/** Of an earlier message, or of one that the user has just sent. */
const CHARS_SHOWN = 2000;
const LINES_ECHOED = 12;

/** Talks to the session, and puts what comes back on the screen. */
export class Conversation {
  choices: Choices = { commands: [], models: [] };
  turn?: TurnView;
  isCompacting = false;
  #chosenModel?: string;
  #stopsUnderWay = 0;

  constructor(
    private readonly chat: Chat,
    private readonly screen: Screen,
  ) {
    this.#chosenModel = chat.chosenModel;
  }

  /** Shows the session's last messages, and fills the input's history from it. */
  async resume(): Promise<void> {
    const { screen } = this;
    const earlier = await readEarlier(this.chat);
    for (const { kind, text } of earlier) if (kind === 'user') screen.input.addToHistory(text);
    for (const { kind, text } of earlier.slice(-MESSAGES_SHOWN)) {
      if (kind === 'user') this.#echo(text);
      else if (kind === 'failure') screen.say('✗ ', text, red);
      else if (text) screen.add(spaced(markdown(excerpt(text, CHARS_SHOWN))));
      if (kind === 'stopped') screen.say('■ ', 'Stopped.', yellow);
    }
    if (earlier.at(-1)?.kind === 'user') screen.say('· ', 'This message has no answer so far.', dim);
    await this.#refresh();
  }

  /** Runs one turn to its end. Rejects only if the chat cannot go on. */
  async take(text: string): Promise<void> {
    const { name, args } = parseCommand(text) ?? {};
    const turn = new TurnView(this.screen, this.choices.commands.find((known) => known.name === name)?.name);
    this.turn = turn;
    this.screen.animate(true);
    if (name === 'model' && args) this.#chosenModel = undefined;
    try {
      this.#echo(text);
      await this.#refresh().catch((error: unknown) => {
        this.screen.say('! ', `Not sent: ${text}`, yellow);
        throw error;
      });
      // A stop that came meanwhile found nothing to cancel.
      if (turn.isStopping) return this.screen.say('■ ', 'Stopped before it was sent.', yellow);
      turn.end(await this.#send(text));
    } catch (error) {
      this.#showRefusal(error);
    } finally {
      this.turn = undefined;
      // One that is vetoed never reports its end.
      this.isCompacting = false;
      this.screen.animate(false);
    }
  }

  /** Runs a command that does not wait for the turn. */
  async interject(text: string): Promise<void> {
    this.#echo(text);
    await this.#send(text).catch((error: unknown) => this.#showRefusal(error));
  }

  async stop(): Promise<void> {
    if (this.turn) this.turn.isStopping = true;
    this.#stopsUnderWay++;
    await this.#send('/stop').catch((error: unknown) => this.#showRefusal(error));
    this.#stopsUnderWay--;
  }

  /** A reload of the config may change the commands, and ends the watch. */
  async #refresh(): Promise<void> {
    await this.#call('chat.watch', { sessionKey: this.chat.sessionKey });
    this.choices = await this.#call<Choices>('chat.choices');
  }

  #send(text: string): Promise<Sent> {
    const params = { text, ...this.chat.address, owner: true, model: this.#chosenModel, steps: true };
    return this.#call<Sent>('message.send', params);
  }

  #call<Result>(method: string, params?: object): Promise<Result> {
    return this.chat.client.call<Result>(method, params, { emit: this.#receive });
  }

  readonly #receive = (event: string, payload: unknown): void => {
    if (event === 'delivery') this.#showDelivery(payload as Delivery);
    if (event === 'step') this.turn?.step(payload as Step);
    if (event === 'compaction') this.#showCompaction(payload as CompactionStep);
  };

  #echo(text: string): void {
    const lines = text.split('\n');
    const rest = lines.splice(LINES_ECHOED);
    if (rest.length > 0) lines.push(`[… ${count(LINES_ECHOED + rest.length)} lines in all]`);
    this.screen.say('> ', excerpt(lines.join('\n'), CHARS_SHOWN), bold);
  }

  #showRefusal(error: unknown): void {
    if (!isThreadkeepError(error) || error.code === 'GATEWAY_UNREACHABLE') throw error;
    this.screen.say('✗ ', error.message, red);
  }

  #showDelivery(delivery: Delivery): void {
    const { kind, text } = delivery;
    this.turn?.deliver(delivery);
    // The stopped turn is marked where it ends, so the answer to our own /stop would say it twice.
    if (kind === 'command' && this.#stopsUnderWay === 0) this.screen.say('', text);
    if (kind === 'notice') this.screen.say('· ', text, dim);
    if (kind === 'error') this.screen.say('✗ ', text, red);
  }

  #showCompaction(step: CompactionStep): void {
    const wasCompacting = this.isCompacting;
    this.isCompacting = step.state === 'due';
    // The command's own answer tells the outcome.
    if (this.turn?.command === 'compact') return;
    if (step.state === 'due' && !wasCompacting) this.screen.say('· ', 'Compacting the conversation…', dim);
    if (step.state === 'done')
      this.screen.say('· ', `Compacted: ${count(step.tokensBefore)} → ${count(step.tokensAfter)} tokens.`, dim);
    if (step.state === 'failed') this.screen.say('! ', `Compaction failed: ${step.reason}`, yellow);
  }
}
