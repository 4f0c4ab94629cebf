/** An answer of the HTTP API that is not a success, with Discord's own error code. */
export class DiscordRefusal extends Error {
  constructor(
    readonly status: number,
    readonly code: number,
    message: string,
    readonly retryAfterMs?: number,
  ) {
    super(message);
  }
}

export function refuse(status: number, code: number, message: string): never {
  throw new DiscordRefusal(status, code, message);
}

export const refuseForm = (problem: string): never => refuse(400, 50035, `Invalid Form Body: ${problem}`);

export const rateLimit = (ms: number): DiscordRefusal => new DiscordRefusal(429, 0, 'You are being rate limited.', ms);
