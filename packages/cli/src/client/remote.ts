import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import type { Frame } from '@threadkeep/gateway';
import { type Caller, messageOf, ThreadkeepError, VERSION } from '@threadkeep/sdk';
import { WebSocket } from 'ws';
import type { Client } from './client.js';

const CONNECT_TIMEOUT_MS = 10_000;

/** Opens a connection to a gateway, and authenticates. */
export async function connect(url: string, token: string | undefined): Promise<Client & { close(this: void): void }> {
  const socket = new WebSocket(url, { handshakeTimeout: CONNECT_TIMEOUT_MS, maxPayload: 0 });
  await once(socket, 'open').catch((error: unknown) => {
    throw new ThreadkeepError(
      'GATEWAY_UNREACHABLE',
      `Cannot reach a gateway at ${url}: ${messageOf(error)}. Check that it runs.`,
    );
  });

  const pending = new Map<Frame['id'], (frame: Frame) => void>();
  let listener: Caller['emit'] | undefined;
  let lost: Frame | undefined;
  socket.on('error', () => {});
  socket.on('message', (data: Buffer) => {
    const frame = JSON.parse(data.toString()) as Frame;
    if (frame.type === 'event') listener?.(frame.event ?? '', frame.payload);
    else pending.get(frame.id)?.(frame);
  });
  socket.on('close', (code, reason) => {
    lost = {
      type: 'res',
      error: {
        code: 'GATEWAY_UNREACHABLE',
        message: `The gateway at ${url} closed the connection (${reason.toString() || code}).`,
      },
    };
    for (const settle of pending.values()) settle(lost);
  });

  async function call<Result>(
    method: string,
    params: object = {},
    { emit = listener }: Partial<Caller> = {},
  ): Promise<Result> {
    listener = emit;
    const id = randomUUID();
    const answered = new Promise<Frame>((resolve) => pending.set(id, resolve));
    if (!lost) socket.send(JSON.stringify({ type: 'req', id, method, params }));
    const { ok, payload, error } = lost ?? (await answered);
    pending.delete(id);
    if (ok) return payload as Result;
    const code = error?.details?.code ?? error?.code ?? 'INVALID_REQUEST';
    throw new ThreadkeepError(
      code,
      code === 'UNAUTHORIZED' ? `${error?.message}. Pass the gateway's token with --token.` : String(error?.message),
    );
  }

  const client = { id: 'cli', version: VERSION, platform: process.platform, mode: 'cli' };
  await call('connect', { minProtocol: 3, maxProtocol: 3, client, role: 'operator', auth: { token } });
  return { url, call, settle: async () => {}, close: () => socket.close() };
}
