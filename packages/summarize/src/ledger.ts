import type { Message } from '@threadkeep/sdk';
import { isUserRequest, textOf } from '@threadkeep/transcript';
import { pacer } from '@threadkeep/util';
import { findIdentifiers, reuseLikelihood, searchableText } from './identifiers.js';

/** The heading of the ledger in a summary. */
export const LEDGER_HEADING = '## Identifier ledger';
const FROM_USER = 'From the user:';
const OTHER = 'Other:';
/** Finds the ledgers in a summary. */
export const LEDGER_SECTION: RegExp = new RegExp(`^${LEDGER_HEADING}(\\n(${FROM_USER}|${OTHER}).*)+`, 'gm');

/** A mention this many messages ago counts half. Older ones fade slowly, since work comes back to its files. */
const HALF_WEIGHT_AGE = 100;
const SPEAKER_WEIGHT = 3;
const TOOL_WEIGHT = 1;
/** What the user typed is worth this much however old it is. */
const USER_FLOOR = 1.5;
const STACK_FRAME = /^[ \t]+(at |File ")/m;

/** What a ledger is drawn from. */
export interface LedgerSources {
  messages: readonly Message[];
  previousSummary?: string;
  /** Text whose identifiers come first, such as what had to be cut from a summary. */
  rescued?: string;
  /** Texts that stay in the context, so that their identifiers need no entry. */
  present?: readonly string[];
}

interface Relevance {
  score: number;
  fromUser: boolean;
}

/** A file is often called by its name alone, which costs far less than its path. */
const withFileName = (identifier: string): string[] => [
  identifier,
  ...(/^(?!https?:).*\/([^/]+\.\w+)$/.exec(identifier)?.slice(1) ?? []),
];

/** An identifier, and the shorter ones that can be read off it: a path's folders and endings. */
function partsOf(identifier: string): string[] {
  const slashes = [...identifier.matchAll(/\//g)].map(({ index }) => index);
  return [identifier, ...slashes.flatMap((index) => [identifier.slice(0, index), identifier.slice(index + 1)])];
}

async function rank({ messages, previousSummary = '', rescued = '' }: LedgerSources): Promise<Map<string, Relevance>> {
  const pause = pacer();
  const relevances = new Map<string, Relevance>();
  const mention = (identifiers: string[], weight: (place: number) => number, fromUser: boolean): void => {
    [...new Set(identifiers.flatMap(withFileName))].forEach((identifier, place) => {
      const relevance = relevances.get(identifier);
      relevances.set(identifier, {
        score: (relevance?.score ?? 0) + weight(place),
        fromUser: fromUser || !!relevance?.fromUser,
      });
    });
  };
  const fade = (age: number): number => 1 / (1 + age / HALF_WEIGHT_AGE);

  // The old ledger is in order of rank, which is all that is left of its scores.
  const carried = (place: number): number => (SPEAKER_WEIGHT * fade(messages.length)) / (0.25 + place / 60);
  mention(findIdentifiers(previousSummary), carried, false);
  const usersLine = previousSummary.split('\n').findLast((line) => line.startsWith(FROM_USER));
  mention(findIdentifiers(usersLine ?? ''), () => 0, true);

  for (const [index, message] of messages.entries()) {
    await pause();
    const weight = message.role === 'user' || message.role === 'assistant' ? SPEAKER_WEIGHT : TOOL_WEIGHT;
    const identifiers = findIdentifiers(searchableText(message));
    // A pasted log is not the user's own words.
    mention(
      identifiers,
      () => weight * fade(messages.length - 1 - index),
      isUserRequest(message) && identifiers.length <= 30 && !STACK_FRAME.test(textOf(message)),
    );
  }
  mention(findIdentifiers(rescued), () => 100, false);
  return relevances;
}

/** A section that lists the most useful identifiers, within `maxTokens`. Empty if there are none. */
export async function buildLedger(
  sources: LedgerSources,
  maxTokens: number,
  countTokens: (text: string) => number,
): Promise<string> {
  const pause = pacer();
  const present = new Set<string>();
  for (const text of sources.present ?? []) {
    for (const part of findIdentifiers(text).flatMap(partsOf)) present.add(part);
    await pause();
  }
  const ranked: { identifier: string; fromUser: boolean; worth: number }[] = [];
  for (const [identifier, { score, fromUser }] of await rank(sources)) {
    await pause();
    // The user's are listed even when present, so that the next ledger still knows whose they are.
    if (present.has(identifier) && !fromUser) continue;
    ranked.push({
      identifier,
      fromUser,
      worth: (score * reuseLikelihood(identifier) + (fromUser ? USER_FLOOR : 0)) / (identifier.length + 4),
    });
  }

  let left = maxTokens - countTokens(`${LEDGER_HEADING}\n${FROM_USER}\n${OTHER}\n`);
  const chosen = new Map<string, { cost: number; fromUser: boolean }>();
  const covered = new Set<string>();
  for (const { identifier, fromUser } of ranked.sort((a, b) => b.worth - a.worth)) {
    if (left < 4) break;
    if (covered.has(identifier) && !fromUser) continue;
    await pause();
    const parts = partsOf(identifier);
    const replaced = [...new Set(parts)].filter((part) => chosen.get(part)?.fromUser === false);
    const cost = countTokens(` ${identifier}`);
    const refund = replaced.reduce((sum, part) => sum + (chosen.get(part)?.cost ?? 0), 0);
    if (cost - refund > left) continue;
    left -= cost - refund;
    for (const part of replaced) chosen.delete(part);
    for (const part of parts) covered.add(part);
    chosen.set(identifier, { cost, fromUser });
  }
  const lineOf = (label: string, isUsers: boolean): string[] => {
    const listed = [...chosen].filter(([, { fromUser }]) => fromUser === isUsers).map(([identifier]) => identifier);
    return listed.length > 0 ? [`${label} ${listed.join(' ')}`] : [];
  };
  const lines = [...lineOf(FROM_USER, true), ...lineOf(OTHER, false)];
  return lines.length > 0 ? [LEDGER_HEADING, ...lines].join('\n') : '';
}
