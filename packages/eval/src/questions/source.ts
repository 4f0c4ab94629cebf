import type { Message } from '@threadkeep/sdk';
import { toolCalls } from '@threadkeep/transcript';
import { shownText } from '../cuts/needs.js';
import { contentOf, pairsOf, type Statement, statementsOf, type Term, termsOf } from './statements.js';

/** Above this share of capitalised words, as in German, a capital does not mark a name. */
const MOST_NAMES = 0.2;
const DATE = new Intl.DateTimeFormat('en', { dateStyle: 'full', timeZone: 'UTC' });

const wording = (terms: readonly Term[]): string => terms.map(({ stem }) => stem).join(' ');

/** What a provider may rightly say of a message that is not in its text: its time, sender and tools. */
function factsAbout(message: Message): string {
  const time = new Date(message.timestamp);
  const dates = Number.isNaN(time.getTime())
    ? []
    : [time.toISOString().slice(0, 16).replace('T', ' '), DATE.format(time)];
  const calls = toolCalls(message).flatMap(({ name, arguments: args }) => [name, ...Object.keys(args ?? {})]);
  return [...dates, ...calls, message.role === 'user' ? (message.sender?.name ?? '') : ''].join(' ');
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
    let [typed, capitalised] = [0, 0];
    for (const [place, message] of messages.entries()) {
      const stems = new Set(contentOf(termsOf(factsAbout(message))));
      for (const { terms } of this.statements[place] ?? []) {
        for (const { stem } of terms) stems.add(stem);
        for (const pair of pairsOf(terms)) this.#pairs.add(pair);
        this.#sentences.add(wording(terms));
        if (message.role !== 'user') continue;
        typed += terms.length;
        capitalised += terms.slice(1).filter(({ isCapitalised }) => isCapitalised).length;
      }
      for (const stem of stems) {
        const places = this.#places.get(stem) ?? [];
        places.push(place);
        this.#places.set(stem, places);
      }
    }
    this.capitalsMarkNames = capitalised < typed * MOST_NAMES;
  }

  /** The indexes of the messages that have a stem. */
  placesOf(stem: string): readonly number[] {
    return this.#places.get(stem) ?? [];
  }

  hasPair(pair: string): boolean {
    return this.#pairs.has(pair);
  }

  /** Whether a statement is one of the conversation's, word for word. */
  has({ terms }: Statement): boolean {
    return this.#sentences.has(wording(terms));
  }
}
