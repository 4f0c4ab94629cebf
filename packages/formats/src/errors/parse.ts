import { type Blame, isModelError, type ModelFailure } from '@threadkeep/sdk';
import { fieldsOf, parseObject } from '@threadkeep/util';
import { BLAME_PATTERNS, KIND_PATTERNS, SIZE_PATTERNS, WAIT_PATTERNS } from './patterns.js';

/** Error pages can be huge, and what matters in an error comes early. */
const LONGEST_BODY = 8000;
/** A smaller number is something else. */
const SMALLEST_WINDOW = 256;

/** What a provider answered in place of a result. An error inside a stream has no status. */
export interface FailureReport {
  status?: number;
  body: string;
  headers?: Record<string, string>;
}

/** A provider's failure, read once. */
export interface ParsedFailure {
  kind: ModelFailure;
  status?: number;
  /** The status and the provider's innermost message. It is not redacted. */
  said: string;
  blames: Blame[];
  /** On an overflow, the context window that the error states. One error is no proof of it. */
  window?: number;
  /** On an overflow, what prompt and output together had to fit in. Not every such limit is a window. */
  limit?: number;
  /** On an overflow, the prompt's size as the provider counted it. */
  prompt?: number;
}

/**
 * What the provider said, from an error of the AI SDK, of OpenAI's client or inside a stream. Undefined if it said
 * nothing, as when the connection failed.
 */
export function reportIn(error: unknown): FailureReport | undefined {
  const { statusCode, status, code, responseBody, responseHeaders, error: said, value } = fieldsOf(error);
  const isThrown = error instanceof Error;
  const stated = [statusCode, status, !isThrown && code].map(Number).find((each) => each >= 300 && each < 600);
  if (!isThrown) return { status: stated, body: JSON.stringify(error) ?? '' };
  // `value` is a chunk that fits none of the AI SDK's schemas, such as Ollama's `{ "error": "…" }`.
  const inner = said ? { error: said } : value;
  if (!stated && !inner) return undefined;
  const body = typeof responseBody === 'string' ? responseBody : inner ? JSON.stringify(inner) : error.message;
  return { status: stated, body, headers: responseHeaders as FailureReport['headers'] };
}

/** How long the provider asks us to wait; `Infinity` when no short wait can help. */
export function waitIn({ body, headers = {} }: FailureReport, now: number): number | undefined {
  const text = body.slice(0, LONGEST_BODY).toLowerCase();
  const find = (name: keyof typeof WAIT_PATTERNS): string[] =>
    WAIT_PATTERNS[name].map((pattern) => pattern.exec(text)).find(Boolean) ?? [];
  const [, limit, requested] = find('allowance');
  const isHopeless = find('longPeriod').length > 0 || Number(requested) > Number(limit);
  if (isHopeless || headers['x-should-retry'] === 'false') return Infinity;
  const after = headers['retry-after'] ?? find('seconds')[1] ?? 'none';
  const waits = [Number(headers['retry-after-ms']), Number(after) * 1000, Date.parse(after) - now];
  return waits.find((wait) => !Number.isNaN(wait));
}

/** The innermost message of an error body. OpenRouter nests the upstream body, as text, in `metadata.raw`. */
function messageIn(body: unknown): string {
  const parsed = typeof body === 'string' ? parseObject(body) : body;
  if (typeof parsed !== 'object' || !parsed) return typeof body === 'string' ? body : '';
  const { metadata, error, message, detail } = parsed as Record<string, unknown> & { metadata?: { raw?: unknown } };
  return [metadata?.raw, error, message, detail].map(messageIn).find(Boolean) ?? JSON.stringify(parsed);
}

/** The words come first and the status second: billing arrives as 400 or 429, a bad key as 400 and a rate limit as 413. */
function kindOf(status: number | undefined, text: string, provider: string): ModelFailure {
  const words = text.replace(/https?:\/\/[^\s"]+/g, '').replaceAll('_', ' ');
  const says = (name: keyof typeof KIND_PATTERNS): boolean => KIND_PATTERNS[name].some((each) => each.test(words));
  // First, since a moderation error quotes the user's words. A filter that is itself down has another status.
  if ([undefined, 400, 403, 422, 451].includes(status) && says('refused')) return 'refused';
  if (status === 402 || says('noMoney')) return 'billing';
  if (says('rateLimit')) return 'rate_limit';
  if (says('billing')) return 'billing';
  if (says('busy')) return 'overloaded';
  if (status === 429) return 'rate_limit';
  if (status === 401 || says('badKey')) return 'auth';
  if (says('oneField')) return 'invalid_request';
  if (status === 413 || says('overflow')) return 'overflow';
  if (status === 403) return 'auth';
  // Cerebras reports an overflow with no body at all.
  if (status === 400 && provider.includes('cerebras') && /^$|no body/.test(words)) return 'overflow';
  if (status === undefined) return words.includes('invalid request') ? 'invalid_request' : 'overloaded';
  return status >= 500 || status === 408 || status === 409 ? 'overloaded' : 'invalid_request';
}

function sizesIn(text: string): Pick<ParsedFailure, 'window' | 'limit' | 'prompt'> {
  const plain = text.replace(/(?<=\d),(?=\d{3}\b)/g, '');
  const first = (patterns: RegExp[]): number | undefined =>
    patterns.map((pattern) => Number(pattern.exec(plain)?.[1])).find((tokens) => tokens > 0);
  const stated = first(SIZE_PATTERNS.window);
  const window = stated && stated >= SMALLEST_WINDOW ? stated : undefined;
  return { window, limit: window ?? first(SIZE_PATTERNS.limit), prompt: first(SIZE_PATTERNS.prompt) };
}

function blamesIn(message: string): Blame[] {
  const words = message.slice(0, LONGEST_BODY).toLowerCase();
  return (Object.keys(BLAME_PATTERNS) as Blame[]).filter((blame) =>
    BLAME_PATTERNS[blame].some((pattern) => pattern.test(words)),
  );
}

/**
 * Reads why a provider refused a call.
 * @param provider Its id or address, for the few whose silence means something.
 * @example
 * const { kind, status, blames, said } = parseFailure({ status: response.status, body: await response.text() });
 * await engine.recover(new ModelError(kind, said, { status, blames }));
 */
export function parseFailure({ status, body }: FailureReport, provider: string = ''): ParsedFailure {
  const message = messageIn(body);
  // Codes and types around the message count too, but only the unwrapped message is free of JSON escapes.
  const text = body && `${message.slice(0, LONGEST_BODY)}"${body.slice(0, LONGEST_BODY)}`.toLowerCase();
  const said = [status && `HTTP ${status}`, message].filter(Boolean).join(': ');
  const kind = kindOf(status, text, provider);
  const blames = blamesIn(said);
  // A cap on bytes belongs to one service, and its numbers say nothing about the model.
  return { kind, status, said, blames, ...(kind === 'overflow' && !blames.includes('bytes') && sizesIn(text)) };
}

/** Whether a failed model call finds fault with this. A `ModelError` that was made without `blames` is read for them. */
export function isBlamed(error: unknown, blame: Blame): boolean {
  return isModelError(error) && (error.blames ?? blamesIn(error.message)).includes(blame);
}
