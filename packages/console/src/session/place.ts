import type { RefObject } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { keep, recall } from '../address.js';

/** Which conversation is shown, as the gateway's methods name it. Without `sessionId` it is the current one. */
export interface Shown {
  key: string;
  sessionId?: string;
}

/** The item that the address points at: an entry's id, or a number. Undefined is the end. */
export type Target = string | number | undefined;

const AT_END_PX = 40;
const MARGIN_PX = 12;

/** Where a reader is in a conversation. One who has not moved is at the address's target, or else at the end. */
interface Place {
  /** The number of the first item to load, so that new messages do not push out those that are being read. */
  from?: number;
  /** The first item in sight, and how far below the top edge it starts. */
  anchor?: { id: string; offset: number };
  /** The reader has scrolled to the end, and follows it. */
  isAtEnd?: boolean;
}

/** What a conversation needs to keep its reader's place. */
interface Placing {
  list: RefObject<HTMLDivElement | null>;
  from?: number;
  isAtEnd: boolean;
  /** @param firstIndex That of the first item on the page, if it is known. */
  onScroll(this: void, firstIndex: number | undefined, hasLater: boolean): void;
  loadFrom(this: void, from: number): void;
  toEnd(this: void): void;
  /** Call it after each render that has items. */
  restore(this: void): void;
}

const itemsIn = (list: HTMLElement): HTMLElement[] => [...list.querySelectorAll<HTMLElement>('[data-id]')];
const offsetOf = (element: Element, list: HTMLElement): number =>
  element.getBoundingClientRect().top - list.getBoundingClientRect().top;

function anchorIn(list: HTMLElement): Place['anchor'] {
  const first = itemsIn(list).find((item) => offsetOf(item, list) + item.offsetHeight > 0);
  return first && { id: first.dataset.id ?? '', offset: offsetOf(first, list) };
}

/** Shows the picked item from its start or, if it was searched for, from its first marked word. */
function showPicked(list: HTMLElement): boolean {
  const picked = list.querySelector<HTMLElement>('.picked');
  if (!picked) return false;
  list.scrollTop += offsetOf(picked, list) - MARGIN_PX;
  const word = picked.querySelector('mark');
  if (word && offsetOf(word, list) > list.clientHeight / 2) word.scrollIntoView({ block: 'center' });
  // Someone who is going through the menu with the arrow keys stays in it.
  if (!(document.activeElement instanceof HTMLSelectElement)) picked.focus({ preventScroll: true });
  return true;
}

export const hasPlace = (name: string): boolean => recall(`place:${name}`) !== undefined;
export const forgetPlace = (name: string): void => keep(`place:${name}`, undefined);

/** Keeps the same text in sight while items come and go, and across other views and reloads. */
export function usePlace(name: string, hasTarget: boolean): Placing {
  const list = useRef<HTMLDivElement>(null);
  const [place] = useState<Place>(() => recall(`place:${name}`) ?? { isAtEnd: !hasTarget });
  const [, setVersion] = useState(0);
  /** The list as it was last dealt with. A scroll to that `top` was our own, and is no move of the reader's. */
  const seen = useRef({ top: 0, layout: '' }).current;

  function move(to: Place): void {
    const needsRender = to.from !== place.from || to.isAtEnd !== place.isAtEnd;
    Object.assign(place, { from: undefined, anchor: undefined, isAtEnd: undefined }, to);
    keep(`place:${name}`, place.isAtEnd ? undefined : place);
    if (needsRender) setVersion((version) => version + 1);
  }

  function restore(): void {
    const box = list.current;
    if (!box) return;
    const items = itemsIn(box);
    const layout = [box.scrollHeight, box.clientHeight, items[0]?.dataset.id].join();
    if (layout === seen.layout) return;
    // The reader may be scrolling, and the event for that is yet to come. Less content also moves the list, to its end.
    const isAtLimit = box.scrollHeight - box.scrollTop - box.clientHeight < 1;
    const scrolled = seen.layout && !isAtLimit ? box.scrollTop - seen.top : 0;
    const { anchor } = place;
    const anchored = anchor && items.find((item) => item.dataset.id === anchor.id);
    seen.layout = layout;
    if (anchor) anchor.offset -= scrolled;
    if (place.isAtEnd && scrolled < 0) return;
    if (place.isAtEnd) box.scrollTop = box.scrollHeight;
    else if (anchored) box.scrollTop += offsetOf(anchored, box) - anchor.offset;
    else if (!anchor && showPicked(box)) place.anchor = anchorIn(box);
    seen.top = box.scrollTop;
  }

  // The list changes size when the composer grows, a phone turns or its keyboard opens.
  useLayoutEffect(() => {
    const observer = new ResizeObserver(() => restore());
    if (list.current) observer.observe(list.current);
    return () => observer.disconnect();
  }, []);

  return {
    list,
    from: place.from,
    isAtEnd: place.isAtEnd ?? false,
    restore,
    onScroll(firstIndex, hasLater) {
      const box = list.current;
      if (!box || box.scrollTop === seen.top || itemsIn(box).length === 0) return;
      seen.top = box.scrollTop;
      const isAtEnd = !hasLater && box.scrollHeight - box.scrollTop - box.clientHeight < AT_END_PX;
      move(
        isAtEnd ? { isAtEnd } : { from: place.from ?? (place.isAtEnd ? firstIndex : undefined), anchor: anchorIn(box) },
      );
    },
    loadFrom: (from) => move({ from, anchor: list.current ? anchorIn(list.current) : undefined }),
    toEnd() {
      seen.layout = '';
      move({ isAtEnd: true });
    },
  };
}
