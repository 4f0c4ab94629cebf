import { TUI } from '@earendil-works/pi-tui';
import { Device } from './device.js';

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
