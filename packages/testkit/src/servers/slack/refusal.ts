/** A call that Slack does not carry out. Most are answered with HTTP 200 and `ok: false`. */
export class SlackRefusal extends Error {
  constructor(
    error: string,
    readonly status = 200,
    readonly retryAfter?: number,
  ) {
    super(error);
  }
}

/** A call's arguments. They come as a form, so each is a string. */
export type Params = Record<string, string | undefined>;
