import { setTimeout } from 'node:timers/promises';
import { type Component, Container, setCapabilities } from '@earendil-works/pi-tui';
import { Block, fitted, marked, spaced, type Style, yellow } from './blocks.js';
import { Display } from './display.js';
import { InputBox } from './input-box.js';

/** pi-tui turns on a keyboard mode 150 ms after its start, even if it has been stopped by then. */
const KEYBOARD_SETUP_MS = 160;
const FRAME_MS = 120;

/** Hands over what the kernel and its plugins print, which would land inside the input box. Returns the undoing. */
function divertOutput(show: (text: string) => void): () => void {
  const { stderr } = process;
  const { log, info, debug, error } = console;
  const write = stderr.write.bind(stderr);
  Object.assign(console, { log: error, info: error, debug: error });
  if (stderr.isTTY)
    stderr.write = (chunk: string | Uint8Array, ...rest: unknown[]): boolean => {
      show(Buffer.from(chunk).toString().trimEnd());
      const done = rest.at(-1);
      if (typeof done === 'function') process.nextTick(done);
      return true;
    };
  return () => {
    stderr.write = write;
    Object.assign(console, { log, info, debug });
  };
}

/** From top to bottom: the conversation, the lines of `status`, and the input box. */
export class Screen {
  readonly tui = new Display();
  readonly conversation = new Container();
  readonly input: InputBox;
  /** Asked for every frame. */
  status: (width: number) => string[] = () => [];
  #animation?: NodeJS.Timeout;
  #restoreOutput?: () => void;
  #keyboardReady?: Promise<void>;

  constructor(onMessage: (text: string) => void) {
    // With hyperlinks, a link's text could hide where it leads.
    setCapabilities({ images: null, trueColor: false, hyperlinks: false });
    this.input = new InputBox(this.tui, onMessage);
    const status: Component = { render: (width) => fitted(spaced(this.status), width), invalidate() {} };
    for (const child of [this.conversation, status, this.input]) this.tui.addChild(child);
    this.tui.setFocus(this.input);
  }

  add(layout: (width: number) => string[]): Block {
    const block = new Block(layout);
    this.conversation.addChild(block);
    this.tui.requestRender();
    return block;
  }

  say(mark: string, text: string, style?: Style): void {
    this.add(spaced(marked(mark, text, style)));
  }

  /** Keeps drawing frames, for a status that changes with time. */
  animate(isOn: boolean): void {
    clearInterval(this.#animation);
    if (isOn) this.#animation = setInterval(() => this.tui.requestRender(), FRAME_MS).unref();
    this.tui.requestRender();
  }

  open(): void {
    this.#restoreOutput = divertOutput((text) => this.say('! ', text, yellow));
    process.once('exit', this.#restore).once('SIGHUP', this.#hangUp);
    this.tui.start();
    this.#keyboardReady = setTimeout(KEYBOARD_SETUP_MS);
  }

  /** Leaves the conversation on the screen, and the terminal as it was. */
  async close(): Promise<void> {
    this.animate(false);
    this.tui.isStreaming = false;
    // Only the conversation stays, and text that was typed but not sent.
    this.status = () => [];
    if (!this.input.getText()) this.tui.removeChild(this.input);
    await this.#keyboardReady;
    // Meanwhile the last frame is drawn.
    await this.tui.terminal.drainInput();
    this.#restore();
  }

  /** Ctrl-Z, which a terminal in raw mode leaves to us. */
  suspend(): void {
    this.#restore();
    process.kill(0, 'SIGTSTP');
    this.open();
    this.tui.requestRender(true);
  }

  readonly #restore = (): void => {
    process.off('exit', this.#restore).off('SIGHUP', this.#hangUp);
    this.#restoreOutput?.();
    this.tui.stop();
  };

  readonly #hangUp = (): void => {
    try {
      this.#restore();
    } finally {
      process.kill(process.pid, 'SIGHUP');
    }
  };
}
