import { SSEClientTransport, StreamableHTTPClientTransport, type Transport } from '@modelcontextprotocol/client';
import { basicCredentials } from './secrets.js';
import { asStrings, type ServerSettings } from './settings.js';
import { MAX_MESSAGE_BYTES, TOO_LARGE, type TransportEvents } from './transport.js';

const NEWLINE = 10;

/** The client would read a response of any size. An event stream may last for days, so there the limit is for a line. */
function limited(response: Response, { onBroken }: TransportEvents): Response {
  if (!response.body) return response;
  const isStream = response.headers.get('content-type')?.startsWith('text/event-stream');
  let bytes = 0;
  const counter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      bytes = isStream && chunk.includes(NEWLINE) ? 0 : bytes + chunk.length;
      if (bytes <= MAX_MESSAGE_BYTES) return controller.enqueue(chunk);
      onBroken(TOO_LARGE);
      controller.error(new Error(TOO_LARGE));
    },
  });
  return new Response(response.body.pipeThrough(counter), response);
}

export function httpTransport(settings: ServerSettings, events: TransportEvents): Transport {
  const url = new URL(settings.url ?? '');
  const headers = new Headers(asStrings(settings.headers));
  const credentials = basicCredentials(url);
  if (credentials && !headers.has('authorization')) headers.set('authorization', `Basic ${credentials}`);
  url.username = '';
  url.password = '';
  const options = {
    requestInit: { headers },
    fetch: async (target: string | URL, init?: RequestInit) => limited(await fetch(target, init), events),
  };
  return settings.transport === 'sse'
    ? new SSEClientTransport(url, options)
    : new StreamableHTTPClientTransport(url, options);
}
