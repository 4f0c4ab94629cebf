import type { JSX } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import { Problem } from './parts.js';
import { useGateway } from './use-call.js';

interface ChatEvent {
  runId: string;
  state: string;
  errorMessage?: string;
  message?: { content: { text: string }[] };
}

interface ComposerProps {
  sessionKey: string;
  onDraft(this: void, text: string): void;
  onSent(this: void): void;
}

/** Writes to the session as its owner. The answer comes here, and not to the session's channel. */
export function Composer({ sessionKey, onDraft, onSent }: ComposerProps): JSX.Element {
  const gateway = useGateway();
  const [text, setText] = useState('');
  const [run, setRun] = useState<{ id: string; isCommand: boolean }>();
  const [note, setNote] = useState<{ answer?: string; error?: string }>({});

  useLayoutEffect(
    () =>
      gateway.listen((event, payload) => {
        const { runId, state, errorMessage, message } = payload as ChatEvent;
        if (event !== 'open' && (event !== 'chat' || runId !== run?.id)) return;
        const said = message?.content[0]?.text ?? '';
        onDraft(state === 'delta' && !run?.isCommand ? said : '');
        if (state === 'delta') return;
        setRun(undefined);
        // A command's answer is not stored, so it is shown here.
        setNote({ error: errorMessage, answer: run?.isCommand ? said : undefined });
      }),
    [gateway, run],
  );

  function send(): void {
    if (!text.trim()) return;
    const id = crypto.getRandomValues(new Uint32Array(4)).join('-');
    setRun({ id, isCommand: text.startsWith('/') });
    setNote({});
    setText('');
    onSent();
    gateway.call('chat.send', { sessionKey, message: text, idempotencyKey: id }).catch(({ message }: Error) => {
      setRun(undefined);
      setText(text);
      setNote({ error: message });
    });
  }

  return (
    <form class="composer" onSubmit={(event) => (event.preventDefault(), send())}>
      {note.error && <Problem>{note.error}</Problem>}
      {note.answer && <pre role="status">{note.answer}</pre>}
      <div class="row">
        <textarea
          aria-label="Message"
          placeholder="Write as the owner"
          rows={1}
          value={text}
          onInput={(event) => setText(event.currentTarget.value)}
          onKeyDown={(event) => {
            if (event.key !== 'Enter' || event.shiftKey || event.isComposing) return;
            event.preventDefault();
            send();
          }}
        />
        {run && (
          <button
            type="button"
            onClick={() => void gateway.call('chat.abort', { sessionKey, runId: run.id }).catch(() => {})}
          >
            Stop
          </button>
        )}
        <button type="submit" class="primary">
          Send
        </button>
      </div>
    </form>
  );
}
