import { JsonScan } from '@threadkeep/formats/wire';
import { HttpError, type HttpRequest, parseInput } from '@threadkeep/sdk';
import { fieldsOf, listIn } from '@threadkeep/util';
import type { Body, ClientApi } from './apis/api.js';

const MAX_MESSAGES = 50_000;
const MAX_FIELDS = 1000;
/** Tools are counted without a pause. */
const MAX_TOOL_CHARS = 2 ** 20;

const tooLarge = (what: string): HttpError => new HttpError(413, 'request_too_large', `The body ${what}.`);

/** The bytes of each field's value. */
function fieldBytes(bytes: Buffer): Map<string, Buffer> {
  const fields = new Map<string, Buffer>();
  const { boundaries } = new JsonScan().add(bytes);
  // A field may be given many times, and then counts once in the parsed body.
  if (boundaries.length > MAX_FIELDS + 1) throw tooLarge(`has more than ${MAX_FIELDS} fields`);
  for (const [index, end] of boundaries.slice(1).entries()) {
    const member = bytes.subarray((boundaries[index] ?? 0) + 1, end);
    const [head, name] = /^\s*"([\w.-]+)"\s*:/.exec(member.toString('latin1', 0, 200)) ?? [];
    // These may be changed further on, so the client's text must never stand for them.
    if (head && name && !/^(model|stream.*|max_.*)$/.test(name)) fields.set(name, member.subarray(head.length));
  }
  return fields;
}

/**
 * For a body that is made from the client's, the client's text of each unchanged field that may hold a number too long
 * for JavaScript, such as a 64-bit seed.
 */
export function verbatimFor(given: Body, { bytes }: HttpRequest): (body: Body) => Map<string, string> {
  return (body) => {
    const fields = fieldBytes(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length));
    const unchanged = [...fields].filter(([name]) => body[name] === given[name]);
    const texts = unchanged.map(([name, value]) => [name, value.toString()] as const);
    return new Map(texts.filter(([, text]) => /\d{16}/.test(text)));
  };
}

export function parseBody({ schema }: ClientApi, { json }: HttpRequest): Body {
  const body = json();
  const { messages, input, tools, functions } = fieldsOf(body);
  if (Object.keys(fieldsOf(body)).length > MAX_FIELDS) throw tooLarge(`has more than ${MAX_FIELDS} fields`);
  if (listIn(messages ?? input).length > MAX_MESSAGES) throw tooLarge(`has more than ${MAX_MESSAGES} messages`);
  if (JSON.stringify([tools, functions]).length > MAX_TOOL_CHARS)
    throw tooLarge(`has more than ${MAX_TOOL_CHARS / 2 ** 20} MiB of tools`);
  // The schema's own result would lack the other fields.
  parseInput(schema, body, 'body');
  return body as Body;
}
