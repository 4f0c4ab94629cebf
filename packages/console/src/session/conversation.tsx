import type { CompactionMark, Item } from '@threadkeep/session-methods';
import type { ComponentChildren, JSX } from 'preact';
import { useLayoutEffect, useMemo } from 'preact/hooks';
import { sessionHref } from '../address.js';
import { count } from '../format.js';
import { Awaited } from '../parts.js';
import { SearchedFor } from '../text.js';
import { type Loaded, useCall } from '../use-call.js';
import { Compaction, Message } from './message.js';
import { type Shown, type Target, usePlace } from './place.js';

/** Only so many items are ever on the page, however long the conversation is. */
const WINDOW = { usual: 100, held: 200, step: 80 };

interface Page {
  items: Item[];
  total?: number;
}

interface ConversationProps {
  shown: Shown;
  target: Target;
  /** Under it the reader's place is kept. */
  placeName: string;
  searched?: string;
  compactions: readonly CompactionMark[];
  /** Whether the gateway has numbered the items. For a long transcript that takes seconds, and the end is shown meanwhile. */
  isNumbered: boolean;
  onFirstShown(this: void): void;
  /** What is still under way, given the items before it. */
  children(this: void, items: readonly Item[]): ComponentChildren;
}

/** Gives each response the results that follow it. A result whose call is not on the page stands alone. */
function withResults(items: readonly Item[]): { item: Item; results: Map<string, Item> }[] {
  const rows: ReturnType<typeof withResults> = [];
  for (const item of items) {
    const { callId = '' } = item;
    const caller = rows.findLast((row) => row.item.kind === 'assistant');
    const isAwaited = caller?.item.toolCalls.some(({ id }) => id === callId) && !caller.results.has(callId);
    if (item.kind === 'tool' && isAwaited) caller?.results.set(callId, item);
    else rows.push({ item, results: new Map() });
  }
  return rows;
}

function classOf({ id, kind, inContext, isError, unsent }: Item, pickedId: string | undefined): string {
  const hasLeft = !inContext && !isError && !unsent && kind !== 'flush';
  return [
    'item',
    kind,
    hasLeft && 'gone',
    isError && kind !== 'tool' && 'failed',
    id === pickedId && kind !== 'tool' && 'picked',
  ]
    .filter(Boolean)
    .join(' ');
}

export function Conversation({
  shown,
  target,
  placeName,
  searched,
  compactions,
  isNumbered,
  onFirstShown,
  children,
}: ConversationProps): JSX.Element {
  const place = usePlace(placeName, target !== undefined);
  const { from, isAtEnd } = place;
  const window =
    from === undefined ? { around: isAtEnd ? undefined : target, limit: WINDOW.usual } : { from, limit: WINDOW.held };
  const needsNumbers = isNumbered || from !== undefined || window.around !== undefined;
  const freshness = { watch: shown.key };
  const numbered = useCall<Page>('sessions.page', needsNumbers ? { ...shown, ...window } : undefined, freshness);
  const tail = useCall<Page>(
    'sessions.tail',
    needsNumbers && (numbered.data || !isAtEnd) ? undefined : shown,
    freshness,
  );
  const page: Loaded<Page> = numbered.data || numbered.error ? numbered : tail;

  const { items = [], total = 0 } = page.data ?? {};
  const pickedId = items.find(({ id, index }) => target === id || target === index)?.id;
  const [first = -1, last = -1] = [items[0]?.index, items.at(-1)?.index];
  const later = last < 0 ? 0 : total - 1 - last;
  useLayoutEffect(() => {
    if (page.data) place.restore();
  });
  const isSettled = page.data !== undefined || page.error !== undefined;
  useLayoutEffect(() => {
    if (isSettled) onFirstShown();
  }, [isSettled]);

  const rows = useMemo(
    () =>
      withResults(items).map(({ item, results }) => {
        const isPicked = item.id === pickedId || [...results.values()].some(({ id }) => id === pickedId);
        return (
          <article key={item.id} data-id={item.id} tabIndex={-1} class={classOf(item, pickedId)}>
            <SearchedFor.Provider value={isPicked ? searched : undefined}>
              {item.kind === 'compaction' ? (
                <Compaction
                  shown={shown}
                  item={item}
                  mark={compactions.find(({ id }) => id === item.id)}
                  isOpen={isPicked && !!searched}
                />
              ) : (
                <Message item={item} results={results} pickedId={pickedId} href={sessionHref(shown.key, item.id)} />
              )}
            </SearchedFor.Provider>
          </article>
        );
      }),
    [page.data, pickedId, searched, compactions.length],
  );

  return (
    <div class="reading">
      <div
        ref={place.list}
        class="conversation"
        role="region"
        aria-label="Conversation"
        tabIndex={0}
        onScroll={() => place.onScroll(first < 0 ? undefined : first, later > 0)}
      >
        <Awaited loaded={page}>
          {() => (
            <>
              {first > 0 && (
                <button type="button" class="more" onClick={() => place.loadFrom(Math.max(0, first - WINDOW.step))}>
                  Earlier ({count(first)})
                </button>
              )}
              {rows}
              {items.every(({ kind }) => kind === 'flush') && <p class="empty">No messages yet.</p>}
              {later > 0 ? (
                <button
                  type="button"
                  class="more"
                  onClick={() => place.loadFrom(Math.max(first, last + WINDOW.step - WINDOW.held))}
                >
                  Later ({count(later)})
                </button>
              ) : (
                children(items)
              )}
            </>
          )}
        </Awaited>
      </div>
      {!isAtEnd && items.length > 0 && (
        <button type="button" class="to-end" onClick={place.toEnd}>
          ↓ Latest
        </button>
      )}
    </div>
  );
}
