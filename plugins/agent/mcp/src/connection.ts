// Loaded on first use, with the client library.
import {
  Client,
  ProtocolError,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  SseError,
  StreamableHTTPClientTransport,
  type Transport,
} from '@modelcontextprotocol/client';
import { messageOf, VERSION, z } from '@threadkeep/sdk';
import { inTime, LONGEST_TIMER_MS, untilAborted } from '@threadkeep/util';
import type { Request } from './catalogue.js';
import { type Answer, answerSchema } from './results.js';
import type { ServerSettings } from './settings.js';
import { ChildTransport, httpTransport, type TransportEvents } from './transports.js';

const MAX_LISTED_TOOLS = 2000;
const MAX_PAGES = 200;
const GOODBYE_MS = 1000;

/** The client's own schema would refuse the whole list for one odd tool. */
const listedTool = z.object({
  name: z.string(),
  title: z.string().optional().catch(undefined),
  description: z.string().optional().catch(undefined),
  inputSchema: z.unknown().optional(),
  execution: z.object({ taskSupport: z.string() }).optional().catch(undefined),
});
const page = z.object({ tools: z.array(listedTool.optional().catch(undefined)), nextCursor: z.string().nullish() });

export type ListedTool = z.output<typeof listedTool>;

export interface ConnectionEvents extends Pick<TransportEvents, 'onStderr'> {
  onToolsChanged(this: void): void;
}

const hasStatus = (error: unknown, ...statuses: number[]): boolean =>
  error instanceof SdkHttpError && statuses.includes(error.status);

/** `fetch` says only that it failed, and keeps the reason in the cause. */
export function reasonOf(error: unknown): string {
  if (error instanceof SdkHttpError) return `HTTP ${error.status}: ${error.message}`;
  return error instanceof TypeError && error.cause ? messageOf(error.cause) || error.message : messageOf(error);
}

/** One session with a server, from its start to its end. It is never opened again. */
export class Connection {
  readonly #ended = new AbortController();
  /** Aborts when the session is over, with an error that says why. */
  readonly ended: AbortSignal = this.#ended.signal;
  #client?: Client;
  #transport?: Transport;
  #checking?: Promise<void>;
  #closing?: Promise<void>;

  constructor(
    private readonly settings: ServerSettings,
    private readonly events: ConnectionEvents,
  ) {}

  async open(): Promise<void> {
    const { settings } = this;
    const { command, transport = command ? 'stdio' : undefined } = settings;
    const events = { onStderr: this.events.onStderr, onBroken: (reason: string) => void this.close(reason) };
    if (transport === 'stdio') return this.#greet(new ChildTransport(settings, events));
    try {
      await this.#greet(httpTransport(settings, events));
    } catch (error) {
      // A bare URL means SSE in OpenClaw, and streamable HTTP nearly everywhere else.
      if (transport || !hasStatus(error, 400, 404, 405)) throw error;
      await this.#greet(httpTransport({ ...settings, transport: 'sse' }, events));
    }
    // Over HTTP, a server that has gone shows only as errors.
    this.#connected.onerror = (error) => void (error instanceof SseError ? this.close(reasonOf(error)) : this.check());
  }

  async list(): Promise<{ tools: ListedTool[]; hasResources: boolean }> {
    const capabilities = this.#connected.getServerCapabilities();
    const listed = { tools: [] as ListedTool[], hasResources: Boolean(capabilities?.resources) };
    if (!capabilities?.tools) return listed;
    let params = {};
    for (let pages = 0; pages < MAX_PAGES; pages++) {
      const options = { timeout: this.settings.connectionTimeoutMs };
      const { tools, nextCursor } = await this.#connected.request({ method: 'tools/list', params }, page, options);
      listed.tools = listed.tools.concat(tools.filter((tool) => tool !== undefined));
      if (listed.tools.length > MAX_LISTED_TOOLS) throw new Error(`it lists more than ${MAX_LISTED_TOOLS} tools`);
      if (!nextCursor) return listed;
      params = { cursor: nextCursor };
    }
    throw new Error(`its list of tools has more than ${MAX_PAGES} pages`);
  }

  /** Resolves with nothing if the server has forgotten the session, and so did not run the request. */
  async send(request: Request, signal: AbortSignal): Promise<Answer | undefined> {
    const timeout = this.settings.requestTimeoutMs;
    try {
      const answer = await this.#connected.request(request, z.looseObject({}), { signal, timeout });
      return request.method === 'resources/list' ? { structuredContent: answer } : answerSchema.parse(answer);
    } catch (error) {
      signal.throwIfAborted();
      if (this.ended.aborted) throw new Error(`${messageOf(this.ended.reason)}; the call may have had some effect`);
      // The protocol asks for 404, and the reference servers answer 400.
      if (hasStatus(error, 400, 404) && this.#transport?.sessionId) {
        await this.check();
        if (this.ended.aborted) return undefined;
      }
      if (!(error instanceof SdkError && error.code === SdkErrorCode.RequestTimeout)) throw new Error(reasonOf(error));
      void this.check();
      throw new Error(`no answer came within ${timeout / 1000} s; the call may have had some effect`);
    }
  }

  /** Ends the session if the server no longer answers. An error of the protocol is an answer. */
  check(): Promise<void> {
    const ping = async (): Promise<void> => {
      try {
        await this.#connected.ping({ timeout: this.settings.connectionTimeoutMs });
      } catch (error) {
        if (!(error instanceof ProtocolError)) void this.close(reasonOf(error));
      }
    };
    return (this.#checking ??= ping().finally(() => (this.#checking = undefined)));
  }

  /** Resolves when the server's processes are gone. */
  close(reason: string): Promise<void> {
    this.#ended.abort(new Error(reason));
    return (this.#closing ??= this.#transport?.close() ?? Promise.resolve());
  }

  /** Like `close`, but first lets an HTTP server free the session. */
  async leave(): Promise<void> {
    if (this.#transport instanceof StreamableHTTPClientTransport && !this.ended.aborted) {
      const goodbye = inTime({ ms: GOODBYE_MS, what: 'Ending the session' }, this.#transport.terminateSession());
      await Promise.allSettled([goodbye]);
    }
    await this.close('it was stopped');
  }

  get #connected(): Client {
    if (!this.#client) throw new Error('it is not connected');
    return this.#client;
  }

  async #greet(transport: Transport): Promise<void> {
    this.ended.throwIfAborted();
    // It declares no capabilities, so a server can ask for no model call, file or input.
    const client = new Client({ name: 'threadkeep', version: VERSION });
    client.setNotificationHandler('notifications/tools/list_changed', this.events.onToolsChanged);
    this.#client = client;
    this.#transport = transport;
    // The caller has a deadline for the whole start.
    await untilAborted(client.connect(transport, { timeout: LONGEST_TIMER_MS }), this.ended);
  }
}
