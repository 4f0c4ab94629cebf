import type { InboxListing } from '@threadkeep/inbox';
import type { Activity, Item, Status, Timeline } from '@threadkeep/session-methods';
import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { Action, type Call } from '../action.js';
import { go, keep, recall, sessionHref } from '../address.js';
import { useOutbox } from '../outbox.js';
import { useCall } from '../use-call.js';
import { Conversation } from './conversation.js';
import { Overview } from './overview.js';
import { forgetPlace, hasPlace, type Shown, type Target } from './place.js';
import { UnderWay } from './under-way.js';

const MOST_ROWS = 6;

interface ComposerProps {
  sessionKey: string;
  /** Whether there is anything to stop, whoever started it. */
  isBusy: boolean;
  onSend(this: void, text: string): void;
}

export const forgetDraft = (key: string): void => keep(`draft:${key}`, undefined);

/** Writes to the session as its owner. The answer comes here, and not to the session's channel. */
function Composer({ sessionKey, isBusy, onSend }: ComposerProps): JSX.Element {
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
  const stop = (call: Call): Promise<string> => call({ sessionKey }).then(() => 'Stopped.');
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
      {isBusy && <Action method="chat.abort" label="Stop" run={stop} />}
      <button type="submit" class="primary">
        Send
      </button>
    </form>
  );
}

const POLL_MS = { running: 120, idle: 1000 };

export interface ChatProps {
  shown: Shown;
  /** That of the key's current conversation; undefined if there is no such session. */
  currentId?: string;
  target: Target;
  searched?: string;
  budget: Status['budget'];
  /** Called when the first messages are on the page. */
  onShown(this: void): void;
}

function Absent({ sessionKey }: { sessionKey: string }): JSX.Element {
  if (/^agent:[^:]+:main$/.test(sessionKey)) return <p class="empty">This session starts with its first message.</p>;
  return (
    <div class="empty">
      <h2>No such session</h2>
      <p>
        It was removed, or never existed. <a href="#/">See the sessions</a>, or write below to start one under this key.
      </p>
    </div>
  );
}

/** A conversation, with what the gateway is doing in it now. None of that depends on which page asked. */
export function Chat({ shown, currentId, target, searched, budget, onShown }: ChatProps): JSX.Element {
  const { key, sessionId } = shown;
  const isLive = sessionId === undefined;
  const [hasShownEnd, setHasShownEnd] = useState(false);
  const [isRunning, setRunning] = useState(false);
  const [picks, setPicks] = useState(0);
  const timeline = useCall<Timeline>('sessions.timeline', currentId && hasShownEnd ? shown : undefined, { watch: key });
  const live = isLive ? { key } : undefined;
  const activity = useCall<Activity>('sessions.activity', live, {
    watch: key,
    pollMs: POLL_MS[isRunning ? 'running' : 'idle'],
  });
  const inbox = useCall<InboxListing>('inbox.list', live, { watch: key, pollMs: POLL_MS.idle });
  const refresh = (): void => (activity.refresh(), inbox.refresh());
  const outbox = useOutbox();
  const turn = activity.data?.turn;
  const unfinished = inbox.data?.items ?? [];
  useEffect(refresh, [outbox.messages.length]);
  useEffect(() => (setRunning(!!turn), inbox.refresh()), [!turn]);

  const placeOf = (at: Target): string => JSON.stringify([key, sessionId ?? currentId, at]);
  function pick(at: Target): void {
    forgetPlace(placeOf(at));
    const isNumber = typeof at === 'number';
    go(sessionHref(key, isNumber ? undefined : at, { conversation: sessionId, at: isNumber ? String(at) : undefined }));
    setPicks(picks + 1);
  }
  const underWay = (items: readonly Item[]): JSX.Element | false =>
    isLive && (
      <UnderWay sessionKey={key} items={items} activity={activity.data} unfinished={unfinished} onChange={refresh} />
    );

  return (
    <div class="chat">
      {currentId && <Overview shown={shown} timeline={timeline} budget={budget} target={target} onPick={pick} />}
      {isLive && (
        <button type="button" class="skip" onClick={() => document.getElementById('message')?.focus()}>
          Skip the conversation
        </button>
      )}
      {currentId ? (
        <Conversation
          key={`${placeOf(target)} ${picks}`}
          shown={shown}
          target={target}
          placeName={placeOf(target)}
          searched={searched}
          compactions={timeline.data?.compactions ?? []}
          isNumbered={timeline.data !== undefined}
          onFirstShown={() => (setHasShownEnd(true), onShown())}
        >
          {underWay}
        </Conversation>
      ) : (
        <div class="reading">
          <div class="conversation">
            <Absent sessionKey={key} />
            {underWay([])}
          </div>
        </div>
      )}
      {isLive && (
        <Composer
          sessionKey={key}
          isBusy={!!turn || unfinished.some(({ state }) => state === 'waiting')}
          onSend={(text) => (
            outbox.send(key, text), (target !== undefined || hasPlace(placeOf(target))) && pick(undefined)
          )}
        />
      )}
    </div>
  );
}
