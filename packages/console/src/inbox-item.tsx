import type { InboxItem } from '@threadkeep/inbox';
import type { JSX } from 'preact';
import { Action } from './action.js';
import { sessionHref } from './address.js';
import { counted, when } from './format.js';
import { Badge } from './parts.js';
import { useGateway } from './use-call.js';

function stateOf({ state, kind, failures }: InboxItem): string {
  if (state === 'dead') return kind === 'reply' ? 'Reply given up' : 'Message given up';
  if (state === 'undelivered') return 'Reply not sent yet';
  return failures > 0 ? 'Waiting to try again' : 'Waiting';
}

/** A message or a reply that the gateway has not finished with. */
export function Unfinished({
  item,
  showsSession,
  onChange,
}: {
  item: InboxItem;
  showsSession?: boolean;
  onChange(this: void): void;
}): JSX.Element {
  const gateway = useGateway();
  const { id, state, sessionKey, channel, text, addedAt, failures, error } = item;
  const edit = (method: string, done: string) => (): Promise<string> =>
    gateway.call(method, { id }).then(() => (onChange(), done));
  return (
    <article class={`card unfinished ${state}`}>
      <div class="meta">
        <Badge tone={state === 'dead' ? 'bad' : failures > 0 ? 'warn' : ''}>{stateOf(item)}</Badge>
        {showsSession && sessionKey && <a href={sessionHref(sessionKey)}>{sessionKey}</a>}
        <span>
          {[channel, when(addedAt), failures > 0 && counted(failures, 'failed attempt')].filter(Boolean).join(' · ')}
        </span>
        <span class="row end">
          {(state === 'dead' || failures > 0) && (
            <Action label="Retry" run={edit('inbox.retry', 'It is being tried again.')} />
          )}
          <Action
            label="Drop"
            question="Give this up for good? It will never be answered or sent."
            isDestructive
            run={edit('inbox.drop', 'Dropped.')}
          />
        </span>
      </div>
      <div class="text">{text}</div>
      {error && <div class="text reason">{error}</div>}
    </article>
  );
}
