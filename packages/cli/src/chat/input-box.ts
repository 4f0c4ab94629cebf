import { Editor, matchesKey, type TUI } from '@earendil-works/pi-tui';
import { printable } from '../terminal.js';
import { fitted } from './blocks.js';
import { PASTE_START } from './device.js';
import { EDITOR_THEME } from './theme.js';

/** Stands for a tab in the box, which would turn a real one into spaces. */
const TAB = '␉';
const ESCAPE_KEY = '\u001b';

const boxed = (text: string): string => printable(text).replaceAll('\t', TAB);

/** The editor, made to send what was typed or pasted and nothing else. */
export class InputBox extends Editor {
  #isChoosing = false;

  constructor(tui: TUI, onMessage: (text: string) => void) {
    super(tui, EDITOR_THEME, { autocompleteMaxVisible: 8 });
    this.onSubmit = (text) => {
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
    const wasChoosing = this.#isChoosing;
    const isListOpen = this.isShowingAutocomplete();
    this.#isChoosing = isListOpen && (matchesKey(key, 'up') || matchesKey(key, 'down'));
    if (isListOpen && matchesKey(key, 'enter')) {
      if (wasChoosing) return super.handleInput('\t');
      // Otherwise Enter would run the first of the list, so that "/re" could reset the session.
      super.handleInput(ESCAPE_KEY);
    }
    super.handleInput(key.startsWith(PASTE_START) ? key.replaceAll('\t', TAB) : key);
  }

  override render(width: number): string[] {
    // The lines hold the editor's own escape sequences. It keeps out other C0 controls, but not these.
    const masked = (line: string): string => line.replace(/[\u007f-\u009f\u202a-\u202e\u2066-\u2069]/g, '\ufffd');
    return fitted((columns) => super.render(columns).map(masked), width);
  }
}
