import { type ChatMessage, JsonScan } from '@threadkeep/formats/openai-chat';
import { HttpError, type HttpRequest, parseInput, z } from '@threadkeep/sdk';
import { fieldsOf } from '@threadkeep/util';

const MAX_MESSAGES = 50_000;
const MAX_FIELDS = 1000;
/** Tools are counted without a pause. */
const MAX_TOOL_CHARS = 2 ** 20;

/** The fields that are read here. All others are the provider's to judge. */
export interface ChatBody extends Record<string, unknown> {
  model: string;
  messages: ChatMessage[];
  stream?: boolean | null;
  stream_options?: { include_usage?: unknown } | null;
  tools?: Record<string, unknown>[] | null;
  functions?: Record<string, unknown>[] | null;
}

export interface Parsed {
  body: ChatBody;
  /** The text of the fields that may hold a number too long for JavaScript, such as a 64-bit seed. */
  verbatim: Map<string, string>;
}

const objects = z.array(z.object({})).nullish();
const content = z.union([z.string(), objects], 'expected a string or an array of parts');
const schema = z.object({
  model: z.string(),
  messages: z.array(z.object({ role: z.string(), content: content.optional(), tool_calls: objects })).min(1),
  stream: z.boolean().nullish(),
  stream_options: z.object({}).nullish(),
  tools: objects,
  functions: objects,
});

const tooLarge = (what: string): HttpError => new HttpError(413, 'request_too_large', `The body ${what}.`);

function longNumberFields(bytes: Buffer): Map<string, string> {
  const fields = new Map<string, string>();
  if (!/\d{16}/.test(bytes.toString('latin1'))) return fields;
  const { boundaries } = new JsonScan().add(bytes);
  // A field may be given many times, and then counts once in the parsed body.
  if (boundaries.length > MAX_FIELDS + 1) throw tooLarge(`has more than ${MAX_FIELDS} fields`);
  for (const [index, end] of boundaries.slice(1).entries()) {
    const member = bytes.subarray((boundaries[index] ?? 0) + 1, end);
    const [head, name] = /^\s*"(\w+)"\s*:/.exec(member.toString('latin1', 0, 200)) ?? [];
    // These are changed on the way, so the client's text must never stand for them.
    if (!head || !name || /^(model|messages|stream.*|max_.*|tool_choice)$/.test(name)) continue;
    const text = member.toString('utf8', head.length);
    if (/\d{16}/.test(text)) fields.set(name, text);
  }
  return fields;
}

export function parseBody({ json, bytes }: HttpRequest): Parsed {
  const body = json() as Partial<ChatBody> | null;
  if (Object.keys(fieldsOf(body)).length > MAX_FIELDS) throw tooLarge(`has more than ${MAX_FIELDS} fields`);
  if (Array.isArray(body?.messages) && body.messages.length > MAX_MESSAGES)
    throw tooLarge(`has more than ${MAX_MESSAGES} messages`);
  if (JSON.stringify([body?.tools, body?.functions]).length > MAX_TOOL_CHARS)
    throw tooLarge(`has more than ${MAX_TOOL_CHARS / 2 ** 20} MiB of tools`);
  // The schema's own result would lack the other fields.
  parseInput(schema, body, 'body');
  const verbatim = longNumberFields(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length));
  return { body: body as ChatBody, verbatim };
}
