// The one server that a request, and its credentials, go on to.
import { once } from 'node:events';
import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { isIP } from 'node:net';
import type { HttpRequest } from '@threadkeep/sdk';
import type { ProxySettings } from './index.js';

const VENDORS = { openai: 'https://api.openai.com/v1', anthropic: 'https://api.anthropic.com' };
/** These are about one connection, or about Threadkeep. */
const NOT_FORWARDED =
  /^(host|connection|keep-alive|te|trailer|transfer-encoding|upgrade|expect|content-length|proxy-.*|x-threadkeep-.*)$/;
const IDLE_MS = 60_000;

type Headers = HttpRequest['headers'];

const forwarded = (headers: Headers): [string, string | string[] | undefined][] =>
  Object.entries(headers).filter(([name]) => !NOT_FORWARDED.test(name));

/** A cookie would be sent to every other server on this machine, so none is passed back. */
export const headersOf = ({ headers }: IncomingMessage): Record<string, string> =>
  Object.fromEntries(
    forwarded(headers).flatMap(([name, value]) => (name === 'set-cookie' ? [] : [[name, String(value)]])),
  );

export class Upstream {
  /** The name by which its models' prices and caches are known. */
  readonly provider: string;
  /** It stands for the proxy's `/v1`. */
  readonly #base: URL;
  readonly #agent: http.Agent;

  constructor(vendor: keyof typeof VENDORS, address: string = VENDORS[vendor]) {
    const base = (this.#base = new URL(address));
    const path = base.pathname.replace(/\/+$/, '');
    // Anthropic's clients add the version to a base URL, and OpenAI's expect it there.
    base.pathname = path.endsWith('/v1') || (vendor === 'openai' && path) ? path : `${path}/v1`;
    this.provider = (!isIP(base.hostname) && base.hostname.split('.').at(-2)) || vendor;
    this.#agent = new (base.protocol === 'https:' ? https : http).Agent({ keepAlive: true, timeout: IDLE_MS });
  }

  /** @param url The client's path and query. */
  async send(
    method: string,
    url: string,
    headers: Headers,
    body: Uint8Array | string,
    signal?: AbortSignal,
  ): Promise<IncomingMessage> {
    const { pathname, search, protocol } = this.#base;
    const rest = url.replace(/^\/v1/, '');
    const path = pathname + rest + (rest.includes('?') ? search.replace('?', '&') : search);
    const options = { method, path, signal, agent: this.#agent, headers: Object.fromEntries(forwarded(headers)) };
    const request = (protocol === 'https:' ? https : http).request(this.#base, options);
    if (body.length > 0) request.setHeader('content-length', Buffer.byteLength(body));
    try {
      const [response] = (await once(request.end(body), 'response')) as [IncomingMessage];
      // From here on a failure shows in the response.
      request.on('error', () => {});
      return response;
    } catch (error) {
      // The server closed an idle connection just as it was used again. A client would send its request again too.
      if (request.reusedSocket && (error as NodeJS.ErrnoException).code === 'ECONNRESET')
        return this.send(method, url, headers, body, signal);
      throw error;
    }
  }

  close(): void {
    this.#agent.destroy();
  }
}

/** Whose route a request is for. One that does not tell goes to the only vendor that was named, which its key is for. */
export function vendorOf({ url, headers }: HttpRequest, { openai, anthropic }: ProxySettings): keyof typeof VENDORS {
  if (/^\/v1\/(chat|responses)\b/.test(url)) return 'openai';
  if (/^\/v1\/messages\b/.test(url)) return 'anthropic';
  if (!openai !== !anthropic) return openai ? 'openai' : 'anthropic';
  return headers['anthropic-version'] || headers['x-api-key'] ? 'anthropic' : 'openai';
}
