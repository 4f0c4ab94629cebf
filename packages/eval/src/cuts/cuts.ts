import type { Branch, Entry, Tokenizer } from '@threadkeep/sdk';
import { countMessages, entryMessage, findCut, history, isUserRequest, textOf } from '@threadkeep/transcript';
import type { Conversation } from '../files/read.js';
import { shownText } from '../messages.js';
import { constraintsIn, holds, identifiersIn, requestsIn } from './needs.js';

const PLACES = [0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9];
const LOOK_AHEAD = 50;
const DEFAULTS = { keepRecentTokens: 20_000, summaryTokens: 4000 };
/** A conversation too short for the defaults gets a tail and a budget of this share of its size. */
const SHORT_SHARE = 0.2;

export type Sizes = typeof DEFAULTS;

/** One moment of a conversation at which it is compacted, and what ought to come through. */
export interface Cut extends Sizes {
  name: string;
  /** The messages up to that moment, without the recording's own compactions. */
  entries: Branch;
  /** How many of them leave the context. */
  leaving: number;
  /** Identifiers that left the context and that the agent went on to use, and those of them that the tail has too. */
  needed: string[];
  inTail: Set<string>;
  requests: string[];
  constraints: string[];
  /** Absent when it is in the tail. */
  latestRequest?: string;
  /** The summary that the recording has here. */
  recorded?: string;
}

export function cutsOf({ name, branch }: Conversation, chosen: Partial<Sizes>, tokenizer: Tokenizer): Cut[] {
  const isMessage = (entry: Entry): boolean => entry.type !== 'compaction' && entryMessage(entry) !== undefined;
  const entries = branch.filter(isMessage);
  const messages = history(entries);
  const texts = messages.map(shownText);
  const small = Math.max(100, Math.round(countMessages(messages, tokenizer) * SHORT_SHARE));
  const sizes = {
    keepRecentTokens: chosen.keepRecentTokens ?? Math.min(DEFAULTS.keepRecentTokens, small),
    summaryTokens: chosen.summaryTokens ?? Math.min(DEFAULTS.summaryTokens, small),
  };

  function cutAt(end: number, place: string, keepRecentTokens: number): Cut[] {
    const leaving = findCut(
      messages.slice(0, end),
      { keepTokens: keepRecentTokens, maxTokens: Infinity },
      tokenizer.countMessage,
    );
    if (leaving === 0) return [];
    const [left, gone, tail] = [
      messages.slice(0, leaving),
      texts.slice(0, leaving).join('\n'),
      texts.slice(leaving, end).join('\n'),
    ];
    const ahead = texts
      .filter((_, index) => index >= end && messages[index]?.role === 'assistant')
      .slice(0, LOOK_AHEAD);
    const needed = [...new Set(ahead.flatMap(identifiersIn))].filter((identifier) => holds(gone, identifier));
    const latest = messages.slice(0, end).findLast(isUserRequest);
    const inTail = new Set(needed.filter((identifier) => holds(tail, identifier)));
    const latestRequest = latest && left.includes(latest) ? textOf(latest) : undefined;
    return [
      {
        ...sizes,
        name: `${name} at ${place}`,
        keepRecentTokens,
        entries: entries.slice(0, end),
        leaving,
        needed,
        inTail,
        requests: requestsIn(left),
        constraints: constraintsIn(left),
        latestRequest,
      },
    ];
  }

  const ends = new Map(
    PLACES.map((place) => [
      messages.findIndex(({ role }, index) => role === 'assistant' && index >= Math.floor(place * messages.length)),
      place,
    ]),
  );
  const planned = [...ends].flatMap(([end, place]) =>
    end > 0 ? cutAt(end, `${100 * place}%`, sizes.keepRecentTokens) : [],
  );
  const recorded = branch.flatMap((entry, index) => {
    if (entry.type !== 'compaction') return [];
    const [kept = 0, end = 0] = [branch.findIndex(({ id }) => id === entry.firstKeptEntryId), index].map(
      (at) => branch.slice(0, at < 0 ? index : at).filter(isMessage).length,
    );
    return cutAt(end, `its compaction ${entry.id}`, countMessages(messages.slice(kept, end), tokenizer)).map((cut) => ({
      ...cut,
      recorded: entry.summary,
    }));
  });
  return [...planned, ...recorded];
}
