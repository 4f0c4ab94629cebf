import type { CompactionMark, Dropped, Item } from '@threadkeep/session-methods';
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { Action, type Call } from '../action.js';
import { go, sessionHref } from '../address.js';
import { count, counted, when } from '../format.js';
import { Markdown } from '../markdown.js';
import { Awaited, Badge } from '../parts.js';
import { useCall } from '../use-call.js';
import { compactionReason } from './names.js';
import type { Shown } from './place.js';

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
  shown,
  item,
  mark,
  isOpen,
}: {
  shown: Shown;
  item: Item;
  mark?: CompactionMark;
  isOpen: boolean;
}): JSX.Element {
  const [wantsLosses, setWantsLosses] = useState(false);
  const { key } = shown;
  const dropped = useCall<Dropped>('sessions.dropped', wantsLosses ? { ...shown, checkpointId: item.id } : undefined);
  async function restore(call: Call): Promise<string> {
    await call({ key, checkpointId: item.id });
    go(sessionHref(key));
    return 'Restored.';
  }
  return (
    <>
      <div class="meta">
        <b>Compaction</b>
        {mark && (
          <span>
            {count(mark.tokensBefore)} → {mark.tokensAfter === undefined ? '?' : count(mark.tokensAfter)} tokens
          </span>
        )}
        <span>{[mark?.provider, compactionReason(mark?.reason), when(item.time)].filter(Boolean).join(' · ')}</span>
        {mark?.degraded && <Badge tone="warn">Degraded</Badge>}
        {item.inContext && <Badge tone="good">In the context</Badge>}
      </div>
      <details open={isOpen || undefined}>
        <summary>Summary</summary>
        <Markdown>{item.text}</Markdown>
      </details>
      <details onToggle={(event) => setWantsLosses(event.currentTarget.open)}>
        <summary>What it dropped</summary>
        {wantsLosses && <Awaited loaded={dropped}>{Losses}</Awaited>}
      </details>
      <Action
        method="sessions.compaction.restore"
        label="Restore to before this"
        question="Wind the session back to just before this compaction? Later messages stay in the previous transcript."
        run={restore}
      />
    </>
  );
}
