import type { Message } from '@threadkeep/sdk';
import { toolCalls } from '@threadkeep/transcript';
import { shownText } from '../messages.js';
import { pairsOf, type Statement, statementsOf, stemsOf, termsOf } from './statements.js';

/** A word is rare in at most this share of the messages, and common in more than that one. */
const SHARE = { rare: 0.03, common: 0.2 };
const ALWAYS_RARE_MESSAGES = 6;
/** Above this share of words that look like names, as in German, a capital does not mark one. */
const MOST_NAMES = 0.15;
const DATE = new Intl.DateTimeFormat('en', { dateStyle: 'full', timeZone: 'UTC' });

/** What a provider may rightly say of a message that is not in its text: its role, time, sender and tools. */
function factsAbout(message: Message): string {
  const time = new Date(message.timestamp);
  const dates = Number.isNaN(time.getTime())
    ? []
    : [time.toISOString().slice(0, 16).replace('T', ' '), DATE.format(time)];
  const calls = toolCalls(message).flatMap(({ name, arguments: args }) => [name, ...Object.keys(args ?? {})]);
  return [message.role, ...dates, ...calls, message.role === 'user' ? (message.sender?.name ?? '') : ''].join(' ');
}

/** A conversation, indexed to tell what it does and does not say. */
export class Source {
  /** The statements of each message. */
  readonly statements: Statement[][];
  readonly capitalsMarkNames: boolean;
  readonly #places = new Map<string, number[]>();
  readonly #pairs = new Set<string>();
  readonly #sentences = new Set<string>();

  constructor(messages: readonly Message[]) {
    this.statements = messages.map((message) => statementsOf(shownText(message)));
    for (const [place, message] of messages.entries()) {
      const said = (this.statements[place] ?? []).map(({ terms }) => stemsOf(terms));
      for (const stems of said) {
        for (const pair of pairsOf(stems)) this.#pairs.add(pair);
        this.#sentences.add(stems.join(' '));
      }
      for (const stem of new Set([...stemsOf(termsOf(factsAbout(message))), ...said.flat()])) {
        const places = this.#places.get(stem) ?? [];
        places.push(place);
        this.#places.set(stem, places);
      }
    }
    const typed = this.statements
      .filter((_, place) => messages[place]?.role === 'user')
      .flatMap((statements) => statements.flatMap(({ terms }) => terms));
    this.capitalsMarkNames = typed.filter(({ looksLikeName }) => looksLikeName).length < typed.length * MOST_NAMES;
  }

  /** The indexes of the messages that have a stem. */
  placesOf(stem: string): readonly number[] {
    return this.#places.get(stem) ?? [];
  }

  /** Such a word says what a statement is about by itself. */
  isRare(stem: string): boolean {
    return this.placesOf(stem).length <= Math.max(ALWAYS_RARE_MESSAGES, this.statements.length * SHARE.rare);
  }

  /** Such a word, like "the", says nothing of what a statement is about. */
  isCommon(stem: string): boolean {
    return !this.isRare(stem) && this.placesOf(stem).length > this.statements.length * SHARE.common;
  }

  hasPair(pair: string): boolean {
    return this.#pairs.has(pair);
  }

  /** Whether a statement is one of the conversation's, word for word. */
  has({ terms }: Statement): boolean {
    return this.#sentences.has(stemsOf(terms).join(' '));
  }
}
