import { type Delivery, type HandleOptions, type Host, messageOf, type Turn } from '@threadkeep/sdk';
import { inTime } from '@threadkeep/util';
import type { Generation } from './generation.js';

const DELIVERY_TIMEOUT_MS = 120_000;

/** Filters and sends one turn's deliveries, in order, to where its message came from. */
export class Outbox {
  readonly replies: string[] = [];
  readonly undelivered: Delivery[] = [];
  lastError?: string;
  #queue = Promise.resolve();
  /** The draft that has not left yet. A newer one replaces it, so a slow channel never slows the model. */
  #waiting?: { text: string };

  constructor(
    private readonly turn: Turn,
    private readonly generation: Generation,
    private readonly host: Host,
    private readonly deliver: HandleOptions['deliver'],
  ) {}

  draft(text: string): void {
    if (this.#waiting) {
      this.#waiting.text = text;
      return;
    }
    const draft = { text };
    this.#waiting = draft;
    this.#queue = this.#queue.then(() => {
      if (this.#waiting === draft) this.#waiting = undefined;
      return this.#send('draft', draft.text);
    });
  }

  /** Never rejects: the transcript already holds what could not be sent. */
  send(kind: Exclude<Delivery['kind'], 'draft'>, text: string): Promise<void> {
    this.#waiting = undefined;
    this.#queue = this.#queue.then(() => this.#send(kind, text));
    return this.#queue;
  }

  async #send(kind: Delivery['kind'], text: string): Promise<void> {
    if (!text.trim()) return;
    const { message, route } = this.turn;
    const offered: Delivery = { kind, text, sessionKey: route.key, to: message.replyTo ?? message.from };
    let approved: Delivery | undefined;
    try {
      const delivery = message.silent
        ? { withheld: 'silent turn' }
        : await this.generation.call('filterDelivery', offered, this.turn);
      if ('withheld' in delivery) {
        if (kind !== 'draft')
          this.host.emit({ type: 'withheld', sessionKey: route.key, delivery: offered, reason: delivery.withheld });
        return;
      }
      approved = delivery;
      const channel = delivery.to && this.generation.registered('channels').get(delivery.to.channel);
      if (message.replyTo && !channel && !this.deliver)
        throw new Error(`There is no channel "${message.replyTo.channel}" to send it on.`);
      await inTime(
        { ms: DELIVERY_TIMEOUT_MS, what: 'The channel' },
        this.deliver ? this.deliver(delivery) : channel?.deliver(delivery),
      );
      if (kind !== 'draft' && kind !== 'error') this.replies.push(delivery.text);
    } catch (error) {
      const problem = this.host.redact(`The ${kind} in ${route.key} was not delivered. ${messageOf(error)}`);
      this.host.log[kind === 'draft' ? 'debug' : 'error']({ sessionKey: route.key }, problem);
      if (!approved || kind === 'draft') return;
      this.undelivered.push(approved);
      this.lastError = problem;
    }
  }
}
