import { setImmediate } from 'node:timers/promises';
import { ProcessTerminal, TUI } from '@earendil-works/pi-tui';

export const PASTE_START = '\u001b[200~';
export const PASTE_END = '\u001b[201~';
const CLEAR_SCREEN = '\u001b[2J\u001b[H';
/** In two steps, since terminals move a screen that is cleared at once into the scrollback. */
const ERASE_SCREEN = '\u001b[2;1H\u001b[J\u001b[H\u001b[2K';
const CLEAR_SCROLLBACK = '\u001b[3J';
/** Characters that follow each other within this time were not typed. A long paste may pause between its packets. */
const BURST_GAP_MS = 8;
const LONG_BURST = { chars: 200, gapMs: 100 };

const isText = (key: string): boolean => /^[\P{Cc}\t\r\n]$/u.test(key);

/** The keys that a burst of characters stands for. An Enter with more text behind it is part of a paste. */
function keysOf(burst: string): string[] {
  if (/\r./s.test(burst)) return [PASTE_START + burst + PASTE_END];
  const text = burst.replace(/\r$/, '');
  if (text.length <= LONG_BURST.chars && !/[\t\n]./s.test(text)) return Array.from(burst);
  return [PASTE_START + text + PASTE_END, ...(text === burst ? [] : ['\r'])];
}

/** The process's terminal. It recognises a paste that is not bracketed, and keeps the scrollback. */
class Device extends ProcessTerminal {
  /** For a redraw of the coming frame: its first line to print, and whether the old screen goes into the scrollback. */
  redraw = { from: 0, keepsScreen: true };

  override start(onInput: (key: string) => void, onResize: () => void): void {
    let burst = '';
    let timer: NodeJS.Timeout | undefined;
    let pressed = Promise.resolve();
    // Completions are looked up asynchronously, and the next key must not act on the list before.
    const press = (key: string): void => {
      pressed = pressed.then(() => setImmediate()).then(() => onInput(key));
    };
    const flush = (): void => {
      keysOf(burst).forEach(press);
      burst = '';
    };
    super.start((key) => {
      clearTimeout(timer);
      if (isText(key)) {
        burst += key;
        timer = setTimeout(flush, burst.length > LONG_BURST.chars ? LONG_BURST.gapMs : BURST_GAP_MS);
      } else {
        flush();
        press(key);
      }
    }, onResize);
  }

  /** To draw everything anew, pi-tui erases the scrollback, which also holds the output of earlier programs. */
  override write(data: string): void {
    const [before, redrawn] = data.split(CLEAR_SCREEN + CLEAR_SCROLLBACK);
    if (redrawn === undefined) return super.write(data);
    const { from, keepsScreen } = this.redraw;
    super.write(before + (keepsScreen ? CLEAR_SCREEN : ERASE_SCREEN) + redrawn.split('\r\n').slice(from).join('\r\n'));
  }
}

/**
 * A line that has scrolled off the screen can be changed only by printing it again, with all that follows.
 * This keeps that rare and short: a growing table changes its first line with every row.
 */
export class Display extends TUI {
  /** While true, lines that have scrolled off stay as they were drawn. */
  isStreaming = false;
  #drawn: string[] = [];
  #scrolledOff = 0;
  #size = '';
  #hasStarted = false;

  constructor(private readonly device: Device = new Device()) {
    super(device);
  }

  override start(): void {
    this.#size = '';
    this.#hasStarted = true;
    super.start();
  }

  /** Until the start, the terminal would echo keys into what is drawn. */
  override requestRender(force?: boolean): void {
    if (this.#hasStarted) super.requestRender(force);
  }

  override render(width: number): string[] {
    const { rows } = this.device;
    const isResized = this.#size !== `${width}x${rows}`;
    let lines = super.render(width);
    const visibleFrom = Math.max(0, lines.length - rows);
    if (this.isStreaming && !isResized && this.#scrolledOff < lines.length)
      lines = [...this.#drawn.slice(0, this.#scrolledOff), ...lines.slice(this.#scrolledOff)];

    const changed = lines.findIndex((line, index) => line !== this.#drawn[index]);
    const isRedrawn = isResized || (changed >= 0 && changed < this.#scrolledOff);
    // After a resize, the terminal has rewrapped its scrollback itself.
    const from = isResized || changed < 0 ? visibleFrom : Math.min(changed, visibleFrom);
    this.device.redraw = { from, keepsScreen: isResized };
    this.#scrolledOff = isRedrawn ? visibleFrom : Math.max(this.#scrolledOff, visibleFrom);
    this.#size = `${width}x${rows}`;
    this.#drawn = [...lines];
    return lines;
  }
}
