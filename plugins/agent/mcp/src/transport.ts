export const MAX_MESSAGE_BYTES: number = 16 * 1024 * 1024;
export const TOO_LARGE: string = `it sent a message of more than ${MAX_MESSAGE_BYTES / 1024 / 1024} MiB`;

/** What a transport tells its connection. */
export interface TransportEvents {
  /** The connection cannot go on. */
  onBroken(this: void, reason: string): void;
  onStderr(this: void, line: string): void;
}
