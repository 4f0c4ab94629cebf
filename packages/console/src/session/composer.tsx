import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { Action } from '../action.js';
import { keep, recall } from '../kept.js';
import { useGateway } from '../use-call.js';

const MOST_ROWS = 6;

interface ComposerProps {
  sessionKey: string;
  /** Whether there is anything to stop, whoever started it. */
  isBusy: boolean;
  onSend(this: void, text: string): void;
}

export const forgetDraft = (key: string): void => keep(`draft:${key}`, undefined);

/** Writes to the session as its owner. The answer comes here, and not to the session's channel. */
export function Composer({ sessionKey, isBusy, onSend }: ComposerProps): JSX.Element {
  const gateway = useGateway();
  const [text, setText] = useState(() => recall<string>(`draft:${sessionKey}`) ?? '');
  function type(typed: string): void {
    setText(typed);
    keep(`draft:${sessionKey}`, typed || undefined);
  }
  function send(event: Event): void {
    event.preventDefault();
    if (!text.trim()) return;
    onSend(text);
    type('');
  }
  const stop = (): Promise<string> => gateway.call('chat.abort', { sessionKey }).then(() => 'Stopped.');
  return (
    <form class="composer" onSubmit={send}>
      <textarea
        id="message"
        aria-label="Message"
        placeholder="Write as the owner"
        rows={Math.min(MOST_ROWS, text.split('\n').length)}
        value={text}
        onInput={(event) => type(event.currentTarget.value)}
        onKeyDown={(event) => event.key === 'Enter' && !event.shiftKey && !event.isComposing && send(event)}
      />
      {isBusy && <Action label="Stop" run={stop} />}
      <button type="submit" class="primary">
        Send
      </button>
    </form>
  );
}
