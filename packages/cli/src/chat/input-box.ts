import { Editor, matchesKey, type TUI } from '@earendil-works/pi-tui';
import { printable } from '@threadkeep/library/internal';
import { EDITOR_THEME, fitted } from './blocks.js';
import { PASTE_END, PASTE_START } from './display.js';

/** Stands for a tab in the box, which would turn a real one into spaces. */
const TAB = '␉';
const ESCAPE_KEY = '\u001b';
const HOME_KEY = '\u001b[H';
/** A line break, also as some terminals encode it in a paste. */
const PASTED_LINE_BREAK = new RegExp(`\\r\\n?|${ESCAPE_KEY}\\[10[69];5u`, 'g');

const boxed = (text: string): string => printable(text).replaceAll('\t', TAB);

/** The editor, made to send what was typed or pasted and nothing else. */
export class InputBox extends Editor {
  #isChoosing = false;
  #wasPasted = false;
  /** The text as it stood before Enter. The editor submits it without its first line's indentation. */
  #entered = '';

  constructor(tui: TUI, onMessage: (text: string) => void) {
    super(tui, EDITOR_THEME, { autocompleteMaxVisible: 8 });
    this.onSubmit = () => {
      const text = this.#entered.replace(/^\s*\n/, '').trimEnd();
      if (!text) return;
      this.addToHistory(text);
      onMessage(text.replaceAll(TAB, '\t'));
    };
  }

  override addToHistory(text: string): void {
    super.addToHistory(boxed(text));
  }

  /** Puts messages that were not sent before what is being typed. */
  takeBack(texts: readonly string[]): void {
    if (texts.length > 0) this.setText([...texts.map(boxed), this.getExpandedText()].filter(Boolean).join('\n'));
  }

  override handleInput(key: string): void {
    const wasPasted = this.#wasPasted;
    this.#wasPasted = key.startsWith(PASTE_START);
    const wasChoosing = this.#isChoosing;
    const isListOpen = this.isShowingAutocomplete();
    this.#isChoosing = isListOpen && (matchesKey(key, 'up') || matchesKey(key, 'down'));
    if (isListOpen && matchesKey(key, 'enter')) {
      if (wasChoosing) return super.handleInput('\t');
      // Otherwise Enter would run the first of the list, so that "/re" could reset the session.
      super.handleInput(ESCAPE_KEY);
    }
    if (this.#wasPasted) return this.#paste(key.slice(PASTE_START.length, -PASTE_END.length));
    // Enter after a backslash adds a line, which is meant only for one that was typed.
    if (wasPasted && matchesKey(key, 'enter')) super.handleInput(HOME_KEY);
    this.#entered = this.getExpandedText();
    super.handleInput(key);
  }

  #paste(pasted: string): void {
    const text = boxed(pasted.replace(PASTED_LINE_BREAK, '\n'));
    // The editor would put a space before a paste that starts like a path.
    const [start = ''] = /^[/~.]+/.exec(text) ?? [];
    this.insertTextAtCursor(start);
    super.handleInput(PASTE_START + text.slice(start.length) + PASTE_END);
  }

  override render(width: number): string[] {
    // The lines hold the editor's own escape sequences. It keeps out other C0 controls, but not these.
    const masked = (line: string): string => line.replace(/[\u007f-\u009f\u202a-\u202e\u2066-\u2069]/g, '\ufffd');
    return fitted((columns) => super.render(columns).map(masked), width);
  }
}
