import type { Delivery } from '@threadkeep/sdk';
import type { Sent, Step } from '@threadkeep/session-methods';
import { type Block, markdown, oneLine, spaced } from './blocks.js';
import type { Screen } from './screen.js';
import { dim, plain, red, yellow } from './theme.js';

const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const STORE_WAIT_MS = 1500;
const LONG_SILENCE_MS = 10_000;

/** Shows one turn as it goes: its text, its tool calls, and how it ended. */
export class TurnView {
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
