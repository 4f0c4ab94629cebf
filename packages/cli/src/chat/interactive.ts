import { type AutocompleteItem, type AutocompleteProvider, isKeyRelease, matchesKey } from '@earendil-works/pi-tui';
import { parseCommand } from '@threadkeep/conventions';
import { likelyMeant, printable } from '@threadkeep/library/internal';
import type { Choices } from '@threadkeep/session-methods';
import { excerpt } from '@threadkeep/transcript';
import { untilAborted } from '@threadkeep/util';
import { accent, dim, marked, oneLine, yellow } from './blocks.js';
import { Conversation } from './conversation.js';
import { Screen } from './screen.js';
import type { Chat } from './types.js';

const label = (text: string): string => printable(text).replace(/\s+/g, ' ');
const sortedLetters = (word: string): string => word.split('').sort().join('');

function itemsFor(typed: string, { commands, models }: Choices): AutocompleteItem[] {
  const [, model] = /^\/model +(\S*)$/.exec(typed) ?? [];
  if (model !== undefined)
    return [...models, 'default']
      .filter((name) => name.toLowerCase().includes(model))
      .map((name) => ({ value: `/model ${label(name)}`, label: label(name) }));
  return commands
    .filter(({ name }) => typed !== '' && `/${name}`.startsWith(typed))
    .sort((a, b) => a.name.localeCompare(b.name))
    .map(({ name, usage, description }) => ({
      value: `/${label(name)} `,
      label: `/${label(name)}`,
      description: label(usage ? `${description}: ${usage}` : description),
    }));
}

/** Completes a command at the start of a message, and a model after `/model`. */
function completion(choices: () => Choices): AutocompleteProvider {
  return {
    async getSuggestions([first = ''], cursorLine, cursorCol) {
      const typed = first.slice(0, cursorCol);
      const items = cursorLine === 0 ? itemsFor(typed.toLowerCase(), choices()) : [];
      // The list is given narrow labels if the prefix starts with a slash, which would cut models' names.
      return { items, prefix: typed.replace(/^\S+ +/, '') };
    },
    applyCompletion: ([first = '', ...rest], cursorLine, cursorCol, { value }) => ({
      lines: [value + first.slice(cursorCol), ...rest],
      cursorLine,
      cursorCol: value.length,
    }),
  };
}

/** What to say of a text that seems meant as a command and is none. "/tmp is full" does not seem so. */
function unknownCommand(text: string, { commands }: Choices): string | undefined {
  const names = commands.map((command) => command.name);
  const [, punctuated] = /^\/([\w-]+)[.,;!?]+$/.exec(text) ?? [];
  if (punctuated && names.includes(punctuated)) return `There is no ${text} Did you mean /${punctuated}?`;
  const { name, args } = parseCommand(text) ?? {};
  if (name === undefined || names.includes(name)) return undefined;
  const meant =
    names.find((known) => sortedLetters(known) === sortedLetters(name)) ??
    names.find((known) => known.startsWith(name)) ??
    likelyMeant(name, names);
  if (meant) return `There is no /${name}. Did you mean /${meant}?`;
  return args ? undefined : `There is no /${name}. /help lists the commands.`;
}

const KEYS = 'Enter sends · Ctrl-J adds a line · Tab completes · /help · Ctrl-D leaves';
const LEAVING = ['exit', 'quit'].map((name) => ({ name, description: 'Leave the chat' }));
const WAITING_SHOWN = 3;

/** Decides what each key and each entered text does. */
class Controls {
  readonly screen = new Screen((text) => this.#enter(text));
  readonly conversation: Conversation;
  /** Messages that were entered during a turn. They are not stored until theirs begins. */
  readonly waiting: string[] = [];
  #isLeaving = false;
  /** The text that was just held back as a mistyped command. */
  #questioned?: string;

  constructor(
    chat: Chat,
    private readonly leave: () => void,
    private readonly fail: (error: unknown) => void,
  ) {
    this.conversation = new Conversation(chat, this.screen);
    this.screen.status = (width) => this.#status(width);
    this.screen.input.setAutocompleteProvider(completion(() => this.#choices));
    this.screen.tui.addInputListener((key) => ({ consume: !isKeyRelease(key) && this.#press(key) }));
  }

  get #choices(): Choices {
    const { commands, models } = this.conversation.choices;
    return { commands: [...commands, ...LEAVING], models };
  }

  #status(width: number): string[] {
    const { turn, isCompacting } = this.conversation;
    if (!turn) return [];
    const more = this.waiting.length - WAITING_SHOWN;
    return [
      oneLine(turn.describe(isCompacting), accent),
      ...this.waiting.slice(0, WAITING_SHOWN).map((text) => oneLine(`Waiting: ${excerpt(text, 500)}`, dim)),
      ...(more > 0 ? [oneLine(`and ${more} more`, dim)] : []),
      ...(this.#isLeaving ? [oneLine('Leaving after the answer.', dim)] : []),
    ].flatMap((layout) => layout(width));
  }

  /** Returns false for a key that belongs to the input box. */
  #press(key: string): boolean {
    if (matchesKey(key, 'ctrl+c')) this.#cancel();
    else if (matchesKey(key, 'ctrl+d') && !this.screen.input.getText()) this.#leaveWhenDone();
    else if (matchesKey(key, 'ctrl+z') && process.platform !== 'win32') this.screen.suspend();
    else return false;
    this.screen.tui.requestRender();
    return true;
  }

  #cancel(): void {
    const { turn } = this.conversation;
    if (turn && !turn.isStopping) this.#stop();
    else if (!turn && this.screen.input.getText()) this.screen.input.setText('');
    else process.emit('SIGINT');
  }

  #stop(): void {
    this.screen.input.takeBack(this.waiting.splice(0));
    this.conversation.stop().catch(this.fail);
  }

  /** Leaving would cancel the turn, and lose its answer. */
  #leaveWhenDone(): void {
    this.#isLeaving = true;
    if (!this.conversation.turn) this.leave();
  }

  #enter(text: string): void {
    const problem = text === this.#questioned ? undefined : unknownCommand(text, this.#choices);
    this.#questioned = problem && text;
    if (problem) return this.screen.say('! ', `${problem} To send it to the model, press ↑ and Enter.`, yellow);

    const name = parseCommand(text)?.name;
    if (LEAVING.some((command) => command.name === name)) return this.#leaveWhenDone();
    if (!this.conversation.turn) this.#takeTurns(text).catch(this.fail);
    else if (name === 'stop') this.#stop();
    else if (this.#choices.commands.some((command) => command.name === name && command.immediate))
      this.conversation.interject(text).catch(this.fail);
    else this.waiting.push(text);
  }

  async #takeTurns(first: string): Promise<void> {
    for (let text: string | undefined = first; text; text = this.waiting.shift()) await this.conversation.take(text);
    if (this.#isLeaving) this.leave();
  }
}

export async function chatOnScreen(chat: Chat): Promise<void> {
  let controls!: Controls;
  const ended = new Promise<void>((resolve, reject) => {
    controls = new Controls(chat, resolve, reject);
  });
  const { screen, conversation, waiting } = controls;
  screen.add(marked('', `Talking to ${chat.model} in ${chat.sessionKey}.\n${KEYS}`, dim));
  await conversation.resume();
  screen.open();
  try {
    await untilAborted(ended, chat.interrupt);
  } finally {
    for (const text of waiting.splice(0)) screen.say('! ', `Not sent: ${text}`, yellow);
    await screen.close();
  }
}
