// From whatever a request threw to a `Failure`, and from that to the `ModelError` that a user reads.
import type { APICallError } from '@ai-sdk/provider';
import { type ParsedFailure, parseFailure } from '@threadkeep/formats';
import { ModelError, type ModelFailure, type Usage } from '@threadkeep/sdk';
import { excerpt } from '@threadkeep/transcript';
import type { Target } from '../config/target.js';

interface Details extends Partial<Omit<ParsedFailure, 'kind' | 'said'>> {
  /** How long the provider asks us to wait; `Infinity` when no short wait can help. */
  waitMs?: number;
  /** The cause and the fix, when there is better to say than the kind's usual words. */
  advice?: string;
}

/** One failed attempt. Its message is the provider's own text, which is not yet redacted. */
export class Failure extends Error {
  constructor(
    readonly kind: ModelFailure,
    said: string,
    readonly details: Details = {},
  ) {
    super(said);
  }
}

const QUOTED_CHARS = 300;

const ADVICE: Record<ModelFailure, (provider: Target['provider']) => string> = {
  overflow: () => 'cannot fit the conversation in its context window; use /compact or /new',
  rate_limit: () => 'is rate limited; try again later or add a fallback model',
  billing: ({ id }) => `refused for billing reasons; check the credit and the plan of your ${id} account`,
  auth: ({ apiKey, keySource }) =>
    apiKey ? `rejected the API key; check ${keySource}` : `needs an API key; set ${keySource}`,
  overloaded: () => 'is overloaded or failing; try again shortly or add a fallback model',
  invalid_request: () => "rejected the request; check the model's settings, or start afresh with /new",
  refused: () => 'declined to answer; reword the message or use another model',
  unreachable: ({ id, baseUrl }) =>
    `is unreachable at ${new URL(baseUrl).origin}; check that the server is running and that models.providers.${id}.baseUrl is right`,
};

/** One sentence for the user: the model, the cause, the fix and the provider's own words. */
export function toModelError(
  failure: Failure,
  target: Target,
  redact: (text: string) => string,
  known: { usage?: Usage; contextWindow?: number } = {},
): ModelError {
  // Redacted before it is shortened, since half a secret would not be recognised.
  const said = excerpt(redact(failure.message).replace(/\s+/g, ' ').trim(), QUOTED_CHARS).replace(/\.$/, '');
  const advice = failure.details.advice ?? ADVICE[failure.kind](target.provider);
  const { waitMs, status, blames = [] } = failure.details;
  const retryAfterMs = Number.isFinite(waitMs) ? waitMs : undefined;
  return new ModelError(failure.kind, `${target.name} ${advice} (${said}).`, {
    retryAfterMs,
    status,
    blames,
    ...known,
  });
}

function retryAfterMs(headers: Record<string, string>, text: string, now: number): number | undefined {
  const [, limit, requested] = /limit (\d+), requested (\d+)/i.exec(text) ?? [];
  const isHopeless = /per day|daily|weekly|monthly/i.test(text) || Number(requested) > Number(limit);
  if (isHopeless || headers['x-should-retry'] === 'false') return Infinity;
  const after = headers['retry-after'] ?? /retry(?: in |Delay":\s*")([\d.]+)s/i.exec(text)?.[1] ?? 'none';
  const waits = [Number(headers['retry-after-ms']), Number(after) * 1000, Date.parse(after) - now];
  return waits.find((wait) => !Number.isNaN(wait));
}

function rootCause(error: Error): string {
  if (error.cause instanceof Error) return rootCause(error.cause);
  return error.message || String((error as NodeJS.ErrnoException).code);
}

/** What the server said, or undefined if the connection failed before it said anything. */
function reportIn(error: unknown): { status?: number; body: string; headers?: Record<string, string> } | undefined {
  if (!(error instanceof Error)) {
    // An error inside a stream.
    const code = Number((error as { code?: unknown } | null)?.code);
    return { status: code >= 400 && code < 600 ? code : undefined, body: JSON.stringify(error) ?? '' };
  }
  const { statusCode, responseBody, responseHeaders, value } = error as Partial<APICallError> & { value?: unknown };
  if (statusCode && statusCode >= 300)
    return { status: statusCode, body: responseBody ?? '', headers: responseHeaders };
  // A chunk that fits none of the SDK's schemas, such as Ollama's `{ "error": "…" }`.
  return value ? { body: JSON.stringify(value) } : undefined;
}

/** Makes sense of whatever the SDK threw or put in its stream. */
export function diagnose(error: unknown, { provider }: Target, now: number): Failure {
  if (error instanceof Failure) return error;
  const report = reportIn(error);
  if (!report) return new Failure('unreachable', rootCause(error as Error));

  const { kind, said, ...details } = parseFailure(report, `${provider.id} ${provider.baseUrl}`);
  const { status } = details;
  const isMisaddressed = kind === 'invalid_request' && status && (status === 404 || status < 400);
  return new Failure(kind, said, {
    ...details,
    waitMs: kind === 'overflow' ? undefined : retryAfterMs(report.headers ?? {}, report.body.slice(0, 8000), now),
    advice: isMisaddressed
      ? `was not found; check the model's id and models.providers.${provider.id}.baseUrl`
      : undefined,
  });
}
