import type { InboxItem } from '@threadkeep/inbox';
import type { Activity, Item } from '@threadkeep/timeline';
import type { JSX } from 'preact';
import { Unfinished } from '../inbox-item.js';
import { Markdown } from '../markdown.js';
import { Badge, Problem } from '../parts.js';
import type { Outbox, Unacknowledged } from './outbox.js';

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

function Sending({ message, outbox }: { message: Unacknowledged; outbox: Outbox }): JSX.Element {
  return (
    <article class="card unfinished">
      <div class="meta">
        <Badge tone={message.refusal ? 'bad' : ''}>{message.refusal ? 'Refused' : 'Sending…'}</Badge>
        {message.refusal && (
          <span class="row end">
            <button type="button" onClick={() => outbox.retry(message)}>
              Retry
            </button>
            <button type="button" onClick={() => outbox.discard(message)}>
              Discard
            </button>
          </span>
        )}
      </div>
      <div class="text">{message.text}</div>
      {message.refusal && <Problem>{message.refusal}</Problem>}
    </article>
  );
}

interface UnderWayProps {
  items: readonly Item[];
  turn?: Turn;
  unfinished: readonly InboxItem[];
  outbox: Outbox;
  onChange(this: void): void;
}

/** What follows the stored conversation: the running turn, what waits or was given up, and what this tab is still sending. */
export function UnderWay({ items, turn, unfinished, outbox, onChange }: UnderWayProps): JSX.Element {
  const { answer } = outbox;
  const isExplained = ({ error }: InboxItem): boolean => items.some(({ isError, text }) => isError && text === error);
  const isRunning = ({ kind, state, messageId, failures }: InboxItem): boolean =>
    kind === 'message' && state === 'waiting' && failures === 0 && messageId === turn?.messageId;
  return (
    <>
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
      {outbox.messages.map((message) => (
        <Sending key={message.id} message={message} outbox={outbox} />
      ))}
      {answer && (
        <article class="card answer">
          <div class="meta">
            <b>Command</b>
            <span>The answer is not stored.</span>
            <span class="row end">
              <button type="button" onClick={outbox.dismissAnswer}>
                Dismiss
              </button>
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
