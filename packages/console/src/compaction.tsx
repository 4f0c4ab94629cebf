import type { CompactionMark, Dropped, Item } from '@threadkeep/timeline';
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { count, counted, when } from './format.js';
import { Action, Awaited } from './parts.js';
import { useCall, useGateway } from './use-call.js';

function Losses({ messages, identifiers, requests }: Dropped): JSX.Element {
  if (messages === 0) return <p>The messages that it replaced, if any, are not in this session’s transcripts.</p>;
  const more = ({ lost, examples }: Dropped['requests'], which: string): string =>
    lost > examples.length ? ` The ${examples.length} ${which}:` : '';
  return (
    <>
      <p>{counted(messages, 'message')} left the context, and stay on disk.</p>
      <p>
        The summary lacks {count(identifiers.lost)} of {counted(identifiers.total, 'identifier')}.
        {more(identifiers, 'most mentioned')}
      </p>
      <p class="chips">
        {identifiers.examples.map((identifier) => (
          <code key={identifier}>{identifier}</code>
        ))}
      </p>
      <p>
        It quotes {count(requests.total - requests.lost)} of {counted(requests.total, 'request')}
        {requests.lost > 0 ? ', and not these.' : '.'}
        {more(requests, 'latest')}
      </p>
      <ul>
        {requests.examples.map((request, place) => (
          <li key={place}>{request}</li>
        ))}
      </ul>
    </>
  );
}

export function Compaction({
  sessionKey: key,
  item,
  mark,
}: {
  sessionKey: string;
  item: Item;
  mark?: CompactionMark;
}): JSX.Element {
  const gateway = useGateway();
  const [isOpen, setOpen] = useState(false);
  const dropped = useCall<Dropped>('sessions.dropped', isOpen ? { key, checkpointId: item.id } : undefined);
  const restore = (): Promise<string> =>
    gateway.call('sessions.compaction.restore', { key, checkpointId: item.id }).then(() => 'Restored.');
  return (
    <>
      <div class="meta">
        <b>Compaction</b>
        {mark && (
          <span>
            {count(mark.tokensBefore)} → {mark.tokensAfter === undefined ? '?' : count(mark.tokensAfter)} tokens
          </span>
        )}
        <span>{[mark?.provider, mark?.reason, when(item.time)].filter(Boolean).join(' · ')}</span>
        {mark?.degraded && <span class="badge warn">Degraded</span>}
        {item.inContext && <span class="badge">In the context</span>}
      </div>
      <details>
        <summary>Summary</summary>
        <pre>{item.text}</pre>
      </details>
      <details onToggle={(event) => setOpen(event.currentTarget.open)}>
        <summary>What it dropped</summary>
        {isOpen && <Awaited loaded={dropped}>{Losses}</Awaited>}
      </details>
      <div class="row">
        <Action
          label="Restore to before this"
          question="Wind the session back to just before this compaction? Later messages stay in the previous transcript."
          run={restore}
        />
      </div>
    </>
  );
}
