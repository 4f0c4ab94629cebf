import type { APICallError } from '@ai-sdk/provider';
import { parseFailure } from '@threadkeep/formats';
import { Failure } from './failure.js';
import type { Target } from './target.js';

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
