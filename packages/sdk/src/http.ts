import { type FailureOptions, isThreadkeepError, ThreadkeepError } from './errors.js';

/** A request that has passed the gateway's checks of its origin, token and size. */
export interface HttpRequest {
  /** The path and the query, as they were sent. */
  url: string;
  /** The path's `:name` parts, and `*` for a wildcard's, decoded. */
  params: Readonly<Record<string, string>>;
  query: URLSearchParams;
  /** By their names in lower case. */
  headers: Readonly<Record<string, string | string[] | undefined>>;
  /** Whether it came with the gateway's own token. */
  isOwner: boolean;
  /** The body as it was sent. */
  bytes: Uint8Array;
  /** Parses the body. Fails with status 400 if it is not JSON, and 413 if it is too deep or has too many values. */
  json(this: void): unknown;
  /** Aborts when the response has ended, the client has left (`CANCELLED`), or a shutdown cuts work short (`CLOSED`). */
  signal: AbortSignal;
}

/** What a route may use of Node's `ServerResponse`. */
export interface HttpResponse {
  statusCode: number;
  readonly headersSent: boolean;
  readonly writableEnded: boolean;
  setHeader(name: string, value: string): unknown;
  writeHead(status: number, headers?: Record<string, string | string[]>): unknown;
  write(chunk: string | Uint8Array): boolean;
  end(chunk?: string | Uint8Array): unknown;
}

/** A path that the gateway serves for as long as the route's plugin runs. */
export interface HttpRoute {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  /** Such as `/notes/:id`. It may end in `/*`. */
  path: string;
  /** It needs no token. */
  isPublic?: boolean;
  /** A second token, which opens this route besides the gateway's own. */
  token?: string;
  /** Web pages of any origin may ask for it. */
  allowsAnyOrigin?: boolean;
  /** 1 MiB by default. */
  maxBodyBytes?: number;
  /** The body for an error here, or at an unknown path that starts like this one. By default `{ ok: false, error }`. */
  errorBody?(this: void, error: HttpError): object;
  /**
   * Returns an object to send as JSON, or a string, bytes, a stream or a `Response` to send as they are. It may also
   * pipe to `response`, or write to it and resolve after the last write. Throw an `HttpError` to refuse.
   */
  handle(request: HttpRequest, response: HttpResponse): unknown;
}

/**
 * A refusal whose message is meant for an HTTP client.
 * @example throw new HttpError(404, 'no_such_note', 'There is no note of that id.');
 */
export class HttpError extends ThreadkeepError {
  constructor(
    readonly status: number,
    code: string,
    message: string = code,
    options?: FailureOptions,
  ) {
    super(code, message, options);
  }
}

/** Use this in place of `instanceof`, as with `isThreadkeepError`. */
export function isHttpError(error: unknown): error is HttpError {
  return isThreadkeepError(error) && 'status' in error && !isThreadkeepError(error, 'MODEL_FAILED');
}

/** A route's name in the registry. Two routes that would match the same requests have the same name. */
export function httpRouteName({ method, path }: HttpRoute): string {
  if (!/^(GET|POST|PUT|PATCH|DELETE) (\/|\/\*|(\/(:\w+|[\w.~@-]+))+(\/\*)?)$/.test(`${method} ${path}`))
    throw new Error(`"${method} ${path}" is no route. Write a method in capitals, and a path such as /notes/:id`);
  return `${method} ${path.replace(/:\w+/g, ':param')}`;
}
