import type { InboxItem } from '@threadkeep/inbox';
import type { Activity, Item } from '@threadkeep/session-methods';
import type { JSX } from 'preact';
import { Unfinished } from '../inbox.js';
import { type Unacknowledged, useOutbox } from '../outbox.js';
import { Badge, Button, Problem } from '../parts.js';
import { Markdown } from '../text.js';

type Turn = NonNullable<Activity['turn']>;

/** A draft is of one response, and is shown only until that response is among the items. */
function draftAfter({ draft }: Turn, items: readonly Item[]): string | undefined {
  const after = items.findIndex(({ id }) => id === draft?.afterId);
  return after >= 0 && !items.slice(after + 1).some(({ kind }) => kind === 'assistant') ? draft?.text : undefined;
}

function Running({ turn, items }: { turn: Turn; items: readonly Item[] }): JSX.Element {
  const draft = draftAfter(turn, items);
  const calls = items.findLast(({ kind }) => kind === 'assistant' || kind === 'user')?.toolCalls ?? [];
  const open = calls.find(({ id }) => !items.some(({ callId }) => callId === id));
  return (
    <article class="item assistant running">
      <div class="meta" role="status">
        <b>Agent</b>
        <span>{open ? `is running ${open.name}…` : 'is writing…'}</span>
      </div>
      {draft && <Markdown>{draft}</Markdown>}
    </article>
  );
}

function Sending({ message }: { message: Unacknowledged }): JSX.Element {
  const outbox = useOutbox();
  return (
    <article class="card unfinished">
      <div class="meta">
        <Badge tone={message.refusal ? 'bad' : ''}>{message.refusal ? 'Refused' : 'Sending…'}</Badge>
        {message.refusal && (
          <span class="row end">
            <Button onClick={() => outbox.retry(message)}>Retry</Button>
            <Button onClick={() => outbox.discard(({ id }) => id === message.id)}>Discard</Button>
          </span>
        )}
      </div>
      <div class="text">{message.text}</div>
      {message.refusal && <Problem>{message.refusal}</Problem>}
    </article>
  );
}

interface UnderWayProps {
  sessionKey: string;
  items: readonly Item[];
  activity?: Activity;
  unfinished: readonly InboxItem[];
  onChange(this: void): void;
}

/** What follows the stored conversation: the running turn, what waits or was given up, and what this tab is still sending. */
export function UnderWay({
  sessionKey,
  items,
  activity: { turn, compaction } = {},
  unfinished,
  onChange,
}: UnderWayProps): JSX.Element {
  const outbox = useOutbox();
  const answer = outbox.answer?.sessionKey === sessionKey ? outbox.answer : undefined;
  const isExplained = ({ error }: InboxItem): boolean => items.some(({ isError, text }) => isError && text === error);
  const isRunning = ({ kind, state, messageId, failures }: InboxItem): boolean =>
    kind === 'message' && state === 'waiting' && failures === 0 && messageId === turn?.messageId;
  return (
    <>
      {compaction && (
        <article class={`item event ${compaction.failure ? 'failed' : 'running'}`}>
          <div class="meta" role="status">
            <b>{compaction.failure ? 'The last compaction failed' : 'Writing a summary…'}</b>
          </div>
          {compaction.failure && <div class="text">{compaction.failure}</div>}
        </article>
      )}
      {turn && <Running turn={turn} items={items} />}
      {unfinished
        .filter((item) => !isRunning(item))
        .map((item) => (
          <Unfinished
            key={item.id}
            item={isExplained(item) ? { ...item, error: undefined } : item}
            onChange={onChange}
          />
        ))}
      {outbox.messages
        .filter((message) => message.sessionKey === sessionKey)
        .map((message) => (
          <Sending key={message.id} message={message} />
        ))}
      {answer && (
        <article class="card answer">
          <div class="meta">
            <b>Command</b>
            <span>The answer is not stored.</span>
            <span class="row end">
              <Button onClick={() => outbox.dismissAnswer()}>Dismiss</Button>
            </span>
          </div>
          {answer.isError ? (
            <Problem>{answer.text}</Problem>
          ) : (
            <div class="text" role="status">
              {answer.text}
            </div>
          )}
        </article>
      )}
    </>
  );
}
