// From whatever a request threw to a `Failure`, and from that to the `ModelError` that a user reads.
import { type ParsedFailure, parseFailure, reportIn, waitIn } from '@threadkeep/formats';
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

function rootCause(error: Error): string {
  if (error.cause instanceof Error) return rootCause(error.cause);
  return error.message || String((error as NodeJS.ErrnoException).code);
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
    waitMs: kind === 'overflow' ? undefined : waitIn(report, now),
    advice: isMisaddressed
      ? `was not found; check the model's id and models.providers.${provider.id}.baseUrl`
      : undefined,
  });
}
