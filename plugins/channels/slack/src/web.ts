import {
  type Logger,
  LogLevel,
  WebAPIPlatformError,
  WebAPIRateLimitedError,
  type WebClientOptions,
} from '@slack/web-api';
import { markupError, sendError } from '@threadkeep/channel';
import { messageOf, type ThreadkeepError } from '@threadkeep/sdk';

/** Slack's own troubles, and credentials that the operator can correct. Any other refusal is final. */
const RETRYABLE = new Set([
  'internal_error',
  'fatal_error',
  'service_unavailable',
  'request_timeout',
  'ratelimited',
  'rate_limited',
  'message_limit_exceeded',
  'team_added_to_org',
  'org_login_required',
  'not_authed',
  'invalid_auth',
  'not_allowed_token_type',
  'token_expired',
  'token_revoked',
  'account_inactive',
  'missing_scope',
]);
const BAD_BLOCKS = new Set(['invalid_blocks', 'invalid_blocks_format', 'msg_blocks_too_long']);

const ignore = (): void => {};

/** The clients would write to the console. Whatever matters, they also throw. */
export const SILENT: Logger = {
  debug: ignore,
  info: ignore,
  warn: ignore,
  error: ignore,
  setLevel: ignore,
  setName: ignore,
  getLevel: () => LogLevel.ERROR,
};

/** For a client that makes one try: by default it would go on for half an hour, behind the outbox's back. */
export const clientOptions = (apiRoot: string, timeout: number): WebClientOptions => ({
  slackApiUrl: `${apiRoot.replace(/\/$/, '')}/api/`,
  logger: SILENT,
  retryConfig: { retries: 0 },
  rejectRateLimitedCalls: true,
  timeout,
});

/** Slack's word for why it refused a call. The client puts a body that is not JSON in the same place. */
export const refusalIn = (error: unknown): string | undefined =>
  error instanceof WebAPIPlatformError && /^\w+$/.test(error.data.error) ? error.data.error : undefined;

export function failureOf(error: unknown): ThreadkeepError {
  if (error instanceof WebAPIRateLimitedError) return sendError('The call was rate limited.', 429, error.retryAfter);
  if (!(error instanceof WebAPIPlatformError)) return sendError(messageOf(error));
  const refusal = refusalIn(error);
  if (!refusal) return sendError('The answer was not from Slack’s API.');
  const message = `The call was refused: ${refusal}.`;
  if (BAD_BLOCKS.has(refusal)) return markupError(message);
  return sendError(message, RETRYABLE.has(refusal) ? undefined : 400);
}

/** For `catch`: throws the error that tells the outbox whether to try again. */
export function fail(error: unknown): never {
  throw failureOf(error);
}
