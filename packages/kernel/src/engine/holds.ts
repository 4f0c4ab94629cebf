import type { Session } from '@threadkeep/sdk';
import { Lanes } from '@threadkeep/util';
import { type Holding, withSession } from './session.js';

type Work<Result> = (session: Session) => Result | Promise<Result>;

/** Gives each session to one holder at a time, in the order of asking. */
export class Holds {
  readonly #lanes = new Lanes();
  /** The sessions that are held now, each with the work that shares it. */
  readonly #held = new Map<string, { session: Session; guests: Promise<unknown>[] }>();
  /** Work that will share a session with its next holder. */
  readonly #waitingGuests = new Map<string, Work<void>[]>();

  has(key: string): boolean {
    return this.#lanes.has(key);
  }

  hold<Result>(holding: Holding, work: Work<Result>): Promise<Result> {
    const { key } = holding;
    return this.#lanes.run(key, () =>
      withSession(holding, async (session) => {
        const guests = (this.#waitingGuests.get(key) ?? []).map(async (guest) => guest(session));
        this.#waitingGuests.delete(key);
        this.#held.set(key, { session, guests });
        try {
          return await work(session);
        } finally {
          this.#held.delete(key);
          await Promise.allSettled(guests);
        }
      }),
    );
  }

  /** Runs `work` as soon as anyone here holds the session, for a tap that the holder may be waiting for. */
  share<Result>(holding: Holding, work: Work<Result>): Promise<Result> {
    const { key } = holding;
    const held = this.#held.get(key);
    if (held) {
      const result = Promise.resolve(held.session).then(work);
      held.guests.push(result);
      return result;
    }
    return new Promise((resolve, reject) => {
      let hasFailed = false;
      const guest: Work<void> = async (session) => {
        if (!hasFailed) await Promise.resolve(session).then(work).then(resolve, reject);
      };
      this.#waitingGuests.set(key, [...(this.#waitingGuests.get(key) ?? []), guest]);
      // In case that nobody else is in line.
      this.hold(holding, () => {}).catch((error: unknown) => {
        hasFailed = true;
        reject(error);
      });
    });
  }
}
