import { warn } from '@threadkeep/library/internal';
import { fieldsOf, valueAt } from '@threadkeep/util';

/** A name that some format gives to tool calls, their results, or the parts of a message. */
const OTHER_DIALECT = /tool|function|parts/i;
/** A name that some format gives to what is said or shown. */
const CONVERSATION =
  /content|text|message|image|audio|video|file|attach|media|reasoning|thinking|thought|refusal|input|output|result|response|choices|completion|history|summary/i;
/** Marks an id, a count or a time, as in `response_id` and `outputTokens`. */
const BOOKKEEPING = /(_ids?|Ids?|tokens|Tokens|_at|At|_type|Type)$/;
const MAX_NAMED = 20;

/** The file is of no built-in format. Its message, if it has one, says what gave that away. */
export class OtherFormat extends Error {}

export const quoted = (name: unknown): string => JSON.stringify(name ?? null).slice(0, 60);

const isEmpty = (value: unknown): boolean =>
  typeof value === 'object' ? Object.keys(value ?? {}).length === 0 : typeof value !== 'string' || value === '';

const isConversationName = (name: string): boolean =>
  (OTHER_DIALECT.test(name) || CONVERSATION.test(name)) && !BOOKKEEPING.test(name);

/** Ids, times and settings are ASCII and have no spaces. */
const holdsProse = (value: unknown): boolean => /[^!-~]/.test(JSON.stringify(value));

/** What a reader does not understand in one file: each kind of thing, where it first is, and how often it occurs. */
export class Unread {
  readonly #kinds = new Map<string, { place: string; times: number; isOtherDialect: boolean }>();
  /** The kinds that are understood, and left out on purpose. */
  readonly #omitted = new Set<string>();

  get isEmpty(): boolean {
    return this.#kinds.size === 0;
  }

  /** Whether the file has tool calls, results or parts in another format's shape. */
  get hasOtherDialect(): boolean {
    return [...this.#kinds.values()].some(({ isOtherDialect }) => isOtherDialect);
  }

  note(what: string, place: string, isOtherDialect = false): void {
    const kind = this.#kinds.get(what) ?? { place, times: 0, isOtherDialect };
    this.#kinds.set(what, { ...kind, times: kind.times + 1 });
  }

  /** Notes something that is understood but is no part of the conversation, such as a branch that was given up. */
  omit(what: string, place: string): void {
    this.#omitted.add(what);
    this.note(what, place);
  }

  /** Notes a role, or the type of a block or an entry. */
  noteName(what: string, name: unknown, place: string): void {
    this.note(`${what} ${quoted(name)}`, place, OTHER_DIALECT.test(quoted(name)));
  }

  /** Notes a block. Some formats have no `type`, and tell their blocks apart by a key. */
  noteBlock(block: unknown, place: string): void {
    const name = valueAt(block, ['type']) ?? (Object.keys(fieldsOf(block)).join() || typeof block);
    this.noteName('the content block', name, place);
  }

  /** Notes the unknown fields that may hold conversation, by their name or their text. Programs add many that do not. */
  noteFields(holder: unknown, known: ReadonlySet<string>, place: string): void {
    for (const [name, value] of Object.entries(fieldsOf(holder))) {
      if (known.has(name) || isEmpty(value)) continue;
      if (isConversationName(name)) this.noteName('the field', name, place);
      else if (holdsProse(value)) this.note(`the field ${quoted(name)}`, place);
    }
  }

  describe(ending: (what: string) => string = () => ''): string[] {
    const all = [...this.#kinds].map(
      ([what, { place, times }]) => `${place}: ${what}${times > 1 ? ` (${times} times)` : ''}${ending(what)}`,
    );
    return all.length > MAX_NAMED ? [...all.slice(0, MAX_NAMED), `and ${all.length - MAX_NAMED} more kinds`] : all;
  }

  warn(path: string): void {
    const ending = (what: string): string =>
      this.#omitted.has(what) ? ' is left out' : ' is not understood, and is left out';
    for (const line of this.describe(ending)) warn(`${path}, ${line}.`);
  }

  /** The lines to end a refusal with. */
  list(): string {
    return this.isEmpty ? '' : ` Not understood:\n${this.describe().join('\n').replace(/^/gm, '  ')}`;
  }
}
