import type { Message } from '@threadkeep/sdk';
import { findIdentifiers, searchableText } from './identifiers.js';
import { isUserRequest } from './messages.js';
import { splitSections } from './sections.js';

/** The heading of the ledger in a summary. */
export const LEDGER_HEADING = '## Identifier ledger';
const FROM_USER = 'From the user:';
const OTHER = 'Other:';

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
  /** Text that stays in the context, so that its identifiers need no entry. */
  present?: string;
}

interface Standing {
  score: number;
  fromUser: boolean;
}

function rank({ messages, previousSummary = '', rescued = '' }: LedgerSources): Map<string, Standing> {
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

  messages.forEach((message, index) => {
    const weight = message.role === 'user' || message.role === 'assistant' ? SPEAKER_WEIGHT : TOOL_WEIGHT;
    const identifiers = findIdentifiers(searchableText(message));
    // A pasted log is not the user's own words.
    mention(
      identifiers,
      () => weight * fade(messages.length - 1 - index),
      isUserRequest(message) && identifiers.length <= 30,
    );
  });
  mention(findIdentifiers(rescued), () => 100, false);
  return standings;
}

/** A section that lists the most useful identifiers, within `maxTokens`. Empty if there are none. */
export function buildLedger(sources: LedgerSources, maxTokens: number, countTokens: (text: string) => number): string {
  const present = new Set(findIdentifiers(sources.present ?? ''));
  const ranked = [...rank(sources)]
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
    if (left < 2) break;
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

/** A summary without its ledger. */
export function withoutLedger(summary: string): string {
  return splitSections(summary)
    .filter((section) => !section.startsWith(LEDGER_HEADING))
    .join('\n\n');
}
