import { recent } from './store.js';

/** The text may have changed its kind since it was measured, so an estimate cannot stop requests for ever. */
const MAX_STOPS = 2;

interface Measure {
  /** The server's tokens for each of ours. */
  ratio: number;
  stops: number;
}

const nameOf = (model: string, sessionKey = ''): string => `${model} ${sessionKey}`;

/**
 * Estimates a server's count of a prompt from its count of the session's last one. Some tokenizers
 * need three times our tokens for Hindi or Thai. A request of no session goes by the model's last call.
 */
export class PromptSizes {
  readonly #measures = recent<Measure>();

  expect(model: string, sessionKey: string | undefined, counted: number): number {
    const measure = this.#measures.get(nameOf(model, sessionKey));
    return measure && measure.stops < MAX_STOPS ? Math.round(counted * measure.ratio) : counted;
  }

  noteStopped(model: string, sessionKey: string | undefined): void {
    const measure = this.#measures.get(nameOf(model, sessionKey));
    if (measure) measure.stops++;
  }

  noteAnswer(model: string, sessionKey: string | undefined, counted: number, reported: number): void {
    if (reported === 0) return;
    for (const name of [nameOf(model, sessionKey), nameOf(model)])
      this.#measures.set(name, { ratio: reported / counted, stops: 0 });
  }
}
