// An error in each vendor's shape. The routes need these before anything else is loaded.
import { HttpError } from '@threadkeep/sdk';

const TYPES: Record<number, string> = { 401: 'authentication_error', 403: 'permission_error', 429: 'rate_limit_error' };

export function openAiError({ status, message, code }: HttpError): { error: object } {
  const type = TYPES[status] ?? (status < 500 ? 'invalid_request_error' : 'server_error');
  return { error: { message, type, param: null, code } };
}

export function anthropicError({ status, message }: HttpError): { type: 'error'; error: object } {
  return {
    type: 'error',
    error: { type: TYPES[status] ?? (status < 500 ? 'invalid_request_error' : 'api_error'), message },
  };
}

/** Each API's path after `/v1`, and the shape of its errors. */
export const ROUTES = [
  { name: 'chat', path: '/chat/completions', errorBody: openAiError },
  { name: 'responses', path: '/responses', errorBody: openAiError },
  { name: 'messages', path: '/messages', errorBody: anthropicError },
] as const;

export type ApiName = (typeof ROUTES)[number]['name'];

export const badRequest = (message: string): HttpError => new HttpError(400, 'invalid_request', message);

/** For what would be left out of the answer, or of what the model sees, without a word. */
export const untranslatable = ({ model }: { model: string }, what: string): HttpError =>
  new HttpError(400, 'unsupported_parameter', `${model} is not called through this API, so it cannot take ${what}.`);
