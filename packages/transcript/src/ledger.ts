import type { Message } from '@threadkeep/sdk';
import { findIdentifiers, searchableText } from './identifiers.js';
import { isUserRequest } from './messages.js';
import { pacer } from './pace.js';

/** The heading of the ledger in a summary. */
export const LEDGER_HEADING = '## Identifier ledger';
const FROM_USER = 'From the user:';
const OTHER = 'Other:';
/** Finds the ledgers in a summary. */
export const LEDGER_SECTION: RegExp = new RegExp(`^${LEDGER_HEADING}(\\n(${FROM_USER}|${OTHER}).*)+`, 'gm');

const HALF_LIFE_MESSAGES = 50;
const SPEAKER_WEIGHT = 3;
const TOOL_WEIGHT = 1;
/** What the user typed is worth this much however old it is. */
const USER_FLOOR = 1.5;

/** What a ledger is drawn from. */
export interface LedgerSources {
  messages: readonly Message[];
  previousSummary?: string;
  /** Text whose identifiers come first, such as what had to be cut from a summary. */
  rescued?: string;
  /** Texts that stay in the context, so that their identifiers need no entry. */
  present?: readonly string[];
}

interface Standing {
  score: number;
  fromUser: boolean;
}

async function rank({ messages, previousSummary = '', rescued = '' }: LedgerSources): Promise<Map<string, Standing>> {
  const pause = pacer();
  const standings = new Map<string, Standing>();
  const mention = (identifiers: string[], weight: (place: number) => number, fromUser: boolean): void => {
    [...new Set(identifiers)].forEach((identifier, place) => {
      const standing = standings.get(identifier);
      standings.set(identifier, {
        score: (standing?.score ?? 0) + weight(place),
        fromUser: fromUser || !!standing?.fromUser,
      });
    });
  };
  const fade = (age: number): number => 0.5 ** (age / HALF_LIFE_MESSAGES);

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
      isUserRequest(message) && identifiers.length <= 30,
    );
  }
  mention(findIdentifiers(rescued), () => 100, false);
  return standings;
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
    for (const identifier of findIdentifiers(text)) present.add(identifier);
    await pause();
  }
  const ranked = [...(await rank(sources))]
    .map(([identifier, { score, fromUser }]) => ({
      identifier,
      fromUser,
      worth: (score + (fromUser ? USER_FLOOR : 0)) / Math.sqrt(identifier.length + 4),
    }))
    // The user's are listed even when present, so that the next ledger still knows whose they are.
    .filter(({ identifier, fromUser }) => fromUser || !present.has(identifier))
    .sort((a, b) => b.worth - a.worth);

  let left = maxTokens - countTokens(`${LEDGER_HEADING}\n${FROM_USER}\n${OTHER}\n`);
  const [users, others]: [string[], string[]] = [[], []];
  for (const { identifier, fromUser } of ranked) {
    if (left < 4) break;
    await pause();
    const cost = countTokens(` ${identifier}`);
    if (cost > left) continue;
    left -= cost;
    (fromUser ? users : others).push(identifier);
  }
  const lines = [
    users.length > 0 && `${FROM_USER} ${users.join(' ')}`,
    others.length > 0 && `${OTHER} ${others.join(' ')}`,
  ].filter(Boolean);
  return lines.length > 0 ? [LEDGER_HEADING, ...lines].join('\n') : '';
}
