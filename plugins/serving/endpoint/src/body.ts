import type { IncomingMessage } from 'node:http';
import { type ChatMessage, JsonScan } from '@threadkeep/formats/openai-chat';
import { messageOf, parseInput, z } from '@threadkeep/sdk';
import { ApiError, badRequest } from './errors.js';

const MAX_BODY_BYTES = 64 * 2 ** 20;
const MAX_MESSAGES = 50_000;
const MAX_FIELDS = 1000;
/** Tools are counted without a pause. */
const MAX_TOOL_CHARS = 2 ** 20;
const UPLOAD_MS = 120_000;

/** The fields that are read here. All others are the provider's to judge. */
export interface ChatBody extends Record<string, unknown> {
  model: string;
  messages: ChatMessage[];
  stream?: boolean | null;
  stream_options?: { include_usage?: unknown } | null;
  tools?: Record<string, unknown>[] | null;
  functions?: Record<string, unknown>[] | null;
}

/** A client's request. */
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

const tooLarge = (what: string): ApiError => new ApiError(413, 'request_too_large', `The body ${what}.`);

/** Leaves the connection open after a refusal, so that the client can read it. */
function receive(request: IncomingMessage, onChunk: (chunk: Buffer) => void): Promise<void> {
  let timer: NodeJS.Timeout;
  return new Promise<void>((resolve, reject) => {
    const late = `The body did not arrive within ${UPLOAD_MS / 1000} seconds.`;
    timer = setTimeout(() => reject(new ApiError(408, 'request_timeout', late)), UPLOAD_MS);
    const cutShort = (): void => reject(badRequest('The body was cut short.'));
    if (request.destroyed) cutShort();
    request.on('end', resolve).on('close', cutShort);
    request.on('data', (chunk: Buffer) => {
      try {
        onChunk(chunk);
      } catch (error) {
        request.removeAllListeners('data');
        reject(error as Error);
      }
    });
  }).finally(() => {
    clearTimeout(timer);
    request.removeAllListeners('data');
  });
}

function longNumberFields(bytes: Buffer, boundaries: readonly number[]): Map<string, string> {
  const fields = new Map<string, string>();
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

function parse(bytes: Buffer): ChatBody {
  try {
    const body = JSON.parse(bytes.toString()) as Partial<ChatBody> | null;
    if (Array.isArray(body?.messages) && body.messages.length > MAX_MESSAGES)
      throw tooLarge(`has more than ${MAX_MESSAGES} messages`);
    if (JSON.stringify([body?.tools, body?.functions]).length > MAX_TOOL_CHARS)
      throw tooLarge(`has more than ${MAX_TOOL_CHARS / 2 ** 20} MiB of tools`);
    // The schema's own result would lack the other fields.
    parseInput(schema, body, 'body');
    return body as ChatBody;
  } catch (error) {
    if (error instanceof ApiError) throw error;
    throw badRequest(error instanceof SyntaxError ? 'The body is not valid JSON.' : messageOf(error));
  }
}

/** @param reserve Is told of each chunk's size, and may throw. */
export async function readBody(request: IncomingMessage, reserve: (bytes: number) => void): Promise<Parsed> {
  const overSize = `is larger than ${MAX_BODY_BYTES / 2 ** 20} MiB`;
  if (Number(request.headers['content-length']) > MAX_BODY_BYTES) throw tooLarge(overSize);
  if ((request.headers['content-encoding'] ?? 'identity') !== 'identity')
    throw new ApiError(415, 'unsupported_encoding', 'Send the body uncompressed.');
  const scan = new JsonScan();
  const chunks: Buffer[] = [];
  let size = 0;
  await receive(request, (chunk) => {
    size += chunk.length;
    const excess = size > MAX_BODY_BYTES ? overSize : scan.add(chunk).excess;
    if (excess) throw tooLarge(excess);
    reserve(chunk.length);
    chunks.push(chunk);
  });
  if (scan.boundaries.length > MAX_FIELDS + 1) throw tooLarge(`has more than ${MAX_FIELDS} fields`);
  const bytes = Buffer.concat(chunks.splice(0));
  return { body: parse(bytes), verbatim: longNumberFields(bytes, scan.boundaries) };
}
