import { ThreadkeepError } from '@threadkeep/sdk';

/** Whoever sends it again, and whenever, gets the same answer. A wrong token is not among them: the operator can correct it. */
const isFinal = (status: number): boolean =>
  status >= 400 && status < 500 && ![401, 408, 409, 425, 429].includes(status);

/**
 * The error for a call that failed with an HTTP status, or with none because the platform was not reached.
 * It says whether the reply waits for another try or becomes a dead letter.
 * @example
 * if (!response.ok) throw sendError(await response.text(), response.status, Number(response.headers.get('retry-after')));
 */
export function sendError(message: string, status?: number, retryAfterSeconds?: number): ThreadkeepError {
  return new ThreadkeepError('SEND_FAILED', message, {
    retryable: !isFinal(status ?? 0),
    retryAfterMs: retryAfterSeconds ? retryAfterSeconds * 1000 : undefined,
  });
}

/** The error for a text whose formatting the platform refused. It is then sent again as plain text. */
export function markupError(message: string): ThreadkeepError {
  return new ThreadkeepError('BAD_MARKUP', message);
}
