import type { JSX } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import { Problem } from './parts.js';
import { useGateway } from './use-call.js';

/** A message that was sent from here, until its turn ends. */
interface Run {
  id: string;
  text: string;
  isStored?: boolean;
}

interface RunEvent {
  runId: string;
  state?: string;
  data?: { phase?: string };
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
  const [runs, setRuns] = useState<Run[]>([]);
  const [note, setNote] = useState<{ answer?: string; error?: string }>({});
  const end = (run: Run): void => setRuns((all) => all.filter((each) => each !== run));

  useLayoutEffect(
    () =>
      gateway.listen((event, payload) => {
        const { runId, state, data, errorMessage, message } = payload as RunEvent;
        const run = runs.find(({ id }) => id === runId);
        if (event === 'open') {
          setRuns([]);
          onDraft('');
        }
        if (run && data?.phase === 'start') {
          run.isStored = true;
          setRuns((all) => [...all]);
        }
        if (!run || event !== 'chat') return;
        const said = message?.content[0]?.text ?? '';
        if (run.isStored) onDraft(state === 'delta' ? said : '');
        if (state === 'delta') return;
        end(run);
        // A command and its answer are not stored, so the answer is shown here.
        setNote((old) => ({ error: errorMessage ?? old.error, answer: run.isStored ? undefined : said }));
      }),
    [gateway, runs],
  );

  function send(): void {
    if (!text.trim()) return;
    const run = { id: crypto.getRandomValues(new Uint32Array(4)).join('-'), text };
    setRuns((all) => [...all, run]);
    setNote({});
    setText('');
    onSent();
    gateway
      .call('chat.send', { sessionKey, message: text, owner: true, idempotencyKey: run.id })
      .catch(({ message }: Error) => {
        end(run);
        setText(text);
        setNote({ error: message });
      });
  }

  return (
    <form class="composer" onSubmit={(event) => (event.preventDefault(), send())}>
      {note.error && <Problem>{note.error}</Problem>}
      {note.answer && <pre role="status">{note.answer}</pre>}
      {runs.map(
        ({ id, text: waiting, isStored }) =>
          !isStored && (
            <p key={id} class="quiet name">
              Waiting: {waiting.slice(0, 200)}
            </p>
          ),
      )}
      <div class="row">
        <textarea
          id="message"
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
        {runs.length > 0 && (
          <button type="button" onClick={() => void gateway.call('chat.abort', { sessionKey }).catch(() => {})}>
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
