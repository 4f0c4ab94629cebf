// The two ways to a server: over HTTP, and through a child process. Loaded with the client library.
import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { once } from 'node:events';
import {
  type JSONRPCMessage,
  ReadBuffer,
  serializeMessage,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  type Transport,
} from '@modelcontextprotocol/client';
import { getDefaultEnvironment } from '@modelcontextprotocol/client/stdio';
import { mapValues, pause } from '@threadkeep/util';
import spawn from 'cross-spawn';
import { basicCredentials } from './secrets.js';
import type { ServerSettings } from './settings.js';

const MAX_MESSAGE_BYTES: number = 16 * 1024 * 1024;
const TOO_LARGE: string = `it sent a message of more than ${MAX_MESSAGE_BYTES / 1024 / 1024} MiB`;
const NEWLINE = 10;
/** How long a server has to leave after the end of its input, and again after SIGTERM. */
const GRACE_MS = 1000;
const MAX_LINE_CHARS = 16_384;
const HAS_GROUPS = process.platform !== 'win32';

export interface TransportEvents {
  /** The connection cannot go on. */
  onBroken(this: void, reason: string): void;
  onStderr(this: void, line: string): void;
}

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
  const headers = new Headers(mapValues(settings.headers, String));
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

/**
 * Runs a server in a process group of its own. The client's own transport ends only the process that it started,
 * which under `npx` or a shell script is not the server, and lets Ctrl-C end the server under a turn that is finishing.
 */
export class ChildTransport implements Transport {
  onclose?: Transport['onclose'];
  onerror?: Transport['onerror'];
  onmessage?: Transport['onmessage'];
  readonly #buffer = new ReadBuffer({ maxBufferSize: MAX_MESSAGE_BYTES });
  readonly #exited = new AbortController();
  #child?: ChildProcessWithoutNullStreams;
  #closing?: Promise<void>;
  #unfinishedLine = '';

  constructor(
    private readonly settings: ServerSettings,
    private readonly events: TransportEvents,
  ) {}

  async start(): Promise<void> {
    const { command = '', args, env, workingDirectory, cwd = workingDirectory } = this.settings;
    const child = spawn(command, args, {
      cwd,
      env: { ...getDefaultEnvironment(), ...mapValues(env, String) },
      detached: HAS_GROUPS,
      windowsHide: true,
    }) as ChildProcessWithoutNullStreams;
    this.#child = child;
    running.add(this);
    child.on('error', (error) => this.events.onBroken(cwd ? `${error.message}, in ${cwd}` : error.message));
    // Writing fails only when the server has gone, which its exit explains better.
    child.stdin.on('error', () => {});
    child.stdout.on('data', (chunk: Buffer) => this.#read(chunk));
    child.stderr.setEncoding('utf8').on('data', (chunk: string) => this.#readStderr(chunk));
    // What the server started would keep the pipes open, and `close` from coming.
    child.on('exit', () => void pause(GRACE_MS, this.#exited.signal).then(() => this.#end(child)));
    child.on('close', () => this.#end(child));
    await once(child, 'spawn');
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.#child?.stdin.write(serializeMessage(message));
  }

  close(): Promise<void> {
    return (this.#closing ??= this.#stop());
  }

  kill(signal: NodeJS.Signals): void {
    const pid = this.#child?.pid;
    if (pid === undefined || !running.has(this)) return;
    try {
      process.kill(HAS_GROUPS ? -pid : pid, signal);
    } catch {
      // The group is empty.
    }
  }

  async #stop(): Promise<void> {
    this.onclose?.();
    if (!this.#child) return;
    this.#child.stdin.end();
    for (const signal of ['SIGTERM', 'SIGKILL'] as const) {
      await pause(GRACE_MS, this.#exited.signal);
      this.kill(signal);
    }
    await pause(GRACE_MS, this.#exited.signal);
  }

  #end({ exitCode, signalCode, stdout, stderr }: ChildProcessWithoutNullStreams): void {
    if (this.#exited.signal.aborted) return;
    this.kill('SIGKILL');
    running.delete(this);
    this.#exited.abort();
    stdout.destroy();
    stderr.destroy();
    this.#readStderr('\n');
    this.events.onBroken(signalCode ? `it was ended by ${signalCode}` : `it exited with code ${exitCode}`);
  }

  #read(chunk: Buffer): void {
    if (this.#closing) return;
    try {
      this.#buffer.append(chunk);
    } catch {
      return this.events.onBroken(TOO_LARGE);
    }
    for (;;) {
      try {
        const message = this.#buffer.readMessage();
        if (!message) return;
        this.onmessage?.(message);
      } catch {
        // Servers print other things among their messages.
      }
    }
  }

  /** Whole lines, so that a secret is never split before it is redacted. */
  #readStderr(chunk: string): void {
    const lines = (this.#unfinishedLine + chunk).split('\n');
    this.#unfinishedLine = (lines.pop() ?? '').slice(0, MAX_LINE_CHARS);
    for (const line of lines) if (line.trim()) this.events.onStderr(line);
  }
}

/** For a program that exits without closing its kernel. */
const running = new Set<ChildTransport>();
process.on('exit', () => running.forEach((transport) => transport.kill('SIGKILL')));
