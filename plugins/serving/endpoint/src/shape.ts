// What the gateway's server needs of the endpoint before the rest of it is loaded.

export const ENDPOINT_PREFIX = '/sessions/';

const TYPES: Record<number, string> = { 401: 'authentication_error', 403: 'permission_error', 429: 'rate_limit_error' };

/** An error in OpenAI's shape. */
export function errorBody(status: number, message: string, code: string | null = null): object {
  const type = TYPES[status] ?? (status < 500 ? 'invalid_request_error' : 'server_error');
  return { error: { message, type, param: null, code: code ?? (status === 401 ? 'invalid_api_key' : null) } };
}
