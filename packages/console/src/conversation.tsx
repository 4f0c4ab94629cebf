import type { Item, Timeline } from '@threadkeep/timeline';
import type { JSX } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { Compaction } from './compaction.js';
import { count, counted, when } from './format.js';
import { Awaited } from './parts.js';
import { useCall } from './use-call.js';

/** Only this many items are ever on the page, however long the conversation is. */
const WINDOW = 100;
const AT_END_PX = 60;
const SPEAKERS: Partial<Record<Item['kind'], string>> = {
  user: 'User',
  assistant: 'Agent',
  tool: 'Tool',
  event: 'Event',
};

/** Where to look: at an item's number or entry id, or by default at the end. */
export interface Focus {
  around?: number | string;
}

interface ConversationProps {
  sessionKey: string;
  timeline: Timeline;
  focus: Focus;
  onlyContext: boolean;
  draft: string;
  onFocus(this: void, focus: Focus): void;
}

function Message({
  item: { kind, label, time, text, calls, images, isError, inContext, withheld },
}: {
  item: Item;
}): JSX.Element {
  if (kind === 'flush')
    return (
      <div class="meta">
        <b>Memory flush</b>{' '}
        <span>
          {isError ? `failed: ${text}` : 'a silent turn for taking notes'} · {when(time)}
        </span>
      </div>
    );
  return (
    <>
      <div class="meta">
        <b>{SPEAKERS[kind]}</b>{' '}
        <span>{[label, when(time), images && counted(images, 'image')].filter(Boolean).join(' · ')}</span>
        {withheld && <span class="badge warn">Withheld: {withheld}</span>}
        {isError && <span class="badge warn">Failed</span>}
        {!inContext && <span class="badge">Left the context</span>}
      </div>
      {kind === 'tool' ? (
        <details>
          <summary>{text.slice(0, 160) || 'No output'}</summary>
          <pre>{text}</pre>
        </details>
      ) : (
        <div class="text">{text}</div>
      )}
      {calls.map((call, place) => (
        <details key={place}>
          <summary>→ {call.slice(0, 160)}</summary>
          <pre>{call}</pre>
        </details>
      ))}
    </>
  );
}

export function Conversation({
  sessionKey,
  timeline,
  focus,
  onlyContext,
  draft,
  onFocus,
}: ConversationProps): JSX.Element {
  const page = useCall<{ items: Item[] }>(
    'sessions.page',
    { key: sessionKey, around: focus.around, limit: WINDOW, context: onlyContext },
    sessionKey,
  );
  const list = useRef<HTMLDivElement>(null);
  const scroll = useRef<{ reached?: Focus; isAtEnd: boolean }>({ isAtEnd: true }).current;
  const items = page.data?.items ?? [];
  const target = items.find(({ id, index }) => focus.around === id || focus.around === index);

  // A new focus is scrolled to once. After that the list follows its end only while the reader is there.
  useLayoutEffect(() => {
    const element = target && list.current?.querySelector<HTMLElement>('.picked');
    if (element && scroll.reached !== focus) {
      list.current?.scrollTo(0, element.offsetTop - 8);
      // Someone who is going through the menu with the arrow keys stays in it.
      if (!(document.activeElement instanceof HTMLSelectElement)) element.focus({ preventScroll: true });
    } else if (focus.around === undefined && (scroll.isAtEnd || scroll.reached !== focus))
      list.current?.scrollTo(0, list.current.scrollHeight);
    if (target || focus.around === undefined) scroll.reached = focus;
  }, [page.data, focus, draft]);

  const [first = 0, last = 0] = [items[0]?.index, items.at(-1)?.index];
  const later = timeline.items - 1 - last;
  const show = (item: Item): JSX.Element => (
    <article
      key={item.id}
      tabIndex={-1}
      class={`item ${item.kind}${item.inContext || item.kind === 'flush' ? '' : ' gone'}${item === target ? ' picked' : ''}`}
    >
      {item.kind === 'compaction' ? (
        <Compaction sessionKey={sessionKey} item={item} mark={timeline.compactions.find(({ id }) => id === item.id)} />
      ) : (
        <Message item={item} />
      )}
    </article>
  );
  return (
    <div
      ref={list}
      class="conversation"
      role="region"
      aria-label="Conversation"
      tabIndex={0}
      onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) =>
        (scroll.isAtEnd = scrollHeight - scrollTop - clientHeight < AT_END_PX)
      }
    >
      <Awaited loaded={page}>
        {() => (
          <>
            {typeof focus.around === 'string' && !target && !onlyContext && (
              <p class="quiet pinned">
                That message is in an earlier conversation of this session. <code>threadkeep sessions history</code>{' '}
                lists them.
              </p>
            )}
            {!onlyContext && first > 0 && (
              <button type="button" onClick={() => onFocus({ around: first })}>
                Earlier ({count(first)})
              </button>
            )}
            {items.length > 0 ? items.map(show) : <p class="empty">No messages yet.</p>}
            {!onlyContext && focus.around !== undefined && later > 0 && (
              <button type="button" onClick={() => onFocus({ around: last })}>
                Later ({count(later)})
              </button>
            )}
            {draft && (
              <article class="item assistant">
                <div class="meta">
                  <b>Agent</b> is writing…
                </div>
                <div class="text">{draft}</div>
              </article>
            )}
          </>
        )}
      </Awaited>
    </div>
  );
}
