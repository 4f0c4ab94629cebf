import type { IncomingHttpHeaders } from 'node:http';
import { Refusal } from '../loopback.js';
import type { CacheView } from './cache.js';
import type { WireAnswer, WireMessage, WireRequest, WireUsage } from './types.js';

/** How a response ends, with every default filled in. */
interface Ending {
  /** `arguments` is JSON text. */
  toolCalls: { id: string; name: string; arguments: string; callerId?: string }[];
  stopReason: string;
  usage: WireUsage | undefined;
}

/** The server-sent events of one response. */
export interface EventWriter {
  start(thinking: string | undefined, usage: WireUsage | undefined): string[];
  text(chunk: string): string[];
  /** A comment line if absent. */
  keepAlive?: string;
  end(ending: Ending): string[];
  error(message: string): string[];
}

/** What is particular to one API, whose requests have this `Body`. */
export interface Format<Body = unknown> {
  /** The path in `baseUrl`, as OpenClaw's config has it. */
  basePath: string;
  endpoint: RegExp;
  keyIn(headers: IncomingHttpHeaders): unknown;
  wrongKey: { status: number; message: string };
  errorBody(status: number, message: string): unknown;
  callId(serial: number): string;
  read(body: Body, path: string): Pick<WireRequest, 'model' | 'system' | 'messages' | 'tools' | 'maxTokens'>;
  /** Throws a `Refusal` if the API would refuse the request, its size in tokens apart. */
  check(body: Body, request: WireRequest): void;
  /** The API's words for a request that is over the window. */
  overflow(request: WireRequest, window: number): string;
  cacheView(body: Body, request: WireRequest): CacheView;
  writer(body: Body, answer: WireAnswer, request: WireRequest): EventWriter;
  /** The body for a request that does not stream, from the data of the events that it would have had. */
  whole?(events: unknown[]): unknown;
}

/** Refuses the request unless `condition` holds. */
export function demand(condition: unknown, message: string, status = 400): asserts condition {
  if (!condition) throw new Refusal(message, status);
}

/** Refuses a body with a field that the API does not have. */
export function demandFields(body: object, known: string, message: (field: string) => string): void {
  const fields = known.split(/\s+/);
  for (const field of Object.keys(body)) demand(fields.includes(field), message(field));
}

export function event(data: unknown, name?: string): string {
  return `${name ? `event: ${name}\n` : ''}data: ${JSON.stringify(data)}\n\n`;
}

export function wireMessage(role: WireMessage['role'], fields: Partial<WireMessage>): WireMessage {
  return { role, text: '', toolCalls: [], images: 0, ...fields };
}

/** Tool arguments arrive in pieces that are not JSON on their own. */
export function halves(text: string): string[] {
  const characters = Array.from(text);
  const middle = characters.length >> 1;
  return [characters.slice(0, middle).join(''), characters.slice(middle).join('')];
}
