export const MAX_DEPTH = 200;
const MAX_VALUES = 500_000;

const QUOTE = '"'.charCodeAt(0);
const [BACKSLASH, COMMA, OPEN_OBJECT, CLOSE_OBJECT, OPEN_ARRAY, CLOSE_ARRAY] = Buffer.from('\\,{}[]');

/** Measures JSON as it arrives. `JSON.parse` cannot be interrupted, and what reads its result recurses. */
export class JsonScan {
  /** The offsets of the outermost brackets, and of the commas directly inside them. */
  readonly boundaries: number[] = [];
  #deepest = 0;
  #values = 0;
  #depth = 0;
  #offset = 0;
  #isInString = false;
  #isEscaped = false;

  /** The limit that the text is past, in words. */
  get excess(): string | undefined {
    if (this.#deepest > MAX_DEPTH) return `is nested more than ${MAX_DEPTH} deep`;
    return this.#values > MAX_VALUES ? `has more than ${MAX_VALUES} values` : undefined;
  }

  add(bytes: Buffer): this {
    for (let index = 0; index < bytes.length; index++) {
      if (this.#isEscaped) this.#isEscaped = false;
      else if (this.#isInString) index = this.#skipString(bytes, index);
      else if (bytes[index] === QUOTE) this.#isInString = true;
      else this.#addStructure(bytes[index], this.#offset + index);
    }
    this.#offset += bytes.length;
    return this;
  }

  /** Returns the index of the next quote, or the end. Most of a body is in strings. */
  #skipString(bytes: Buffer, from: number): number {
    const quote = bytes.indexOf(QUOTE, from);
    const end = quote < 0 ? bytes.length : quote;
    let plain = end;
    while (plain > from && bytes[plain - 1] === BACKSLASH) plain--;
    const endsInEscape = (end - plain) % 2 === 1;
    if (quote < 0) this.#isEscaped = endsInEscape;
    else this.#isInString = endsInEscape;
    return end;
  }

  #addStructure(byte: number | undefined, offset: number): void {
    const opens = byte === OPEN_OBJECT || byte === OPEN_ARRAY;
    const closes = byte === CLOSE_OBJECT || byte === CLOSE_ARRAY;
    if (!opens && !closes && byte !== COMMA) return;
    if (opens) this.#deepest = Math.max(this.#deepest, ++this.#depth);
    if (this.#depth === 1) this.boundaries.push(offset);
    if (closes) this.#depth--;
    else this.#values++;
  }
}

/** A body as JSON. @param verbatim The text to write for some fields, where parsing has rounded a number. */
export function bodyText(fields: Record<string, unknown>, verbatim: ReadonlyMap<string, string> | undefined): string {
  const members = Object.entries(fields)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => `${JSON.stringify(name)}:${verbatim?.get(name) ?? JSON.stringify(value)}`);
  return `{${members.join(',')}}`;
}
