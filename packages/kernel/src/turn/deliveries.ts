import { asStored } from '@threadkeep/conventions';
import { type AssistantMessage, type Delivery, type Host, messageOf, type Turn } from '@threadkeep/sdk';
import { textOf, toolCalls } from '@threadkeep/transcript';
import type { Generation } from '../host/generation.js';
import type { TurnAttempt } from './attempts.js';
import { textEvent } from './turn-events.js';

type Output = Pick<Delivery, 'kind' | 'text' | 'isInterim'>;

/** Filters one turn's deliveries and hands them on, in order, to its attempt. */
export class Deliveries {
  readonly replies: string[] = [];
  readonly undelivered: Delivery[] = [];
  lastError?: string;
  #last = Promise.resolve();
  /** Why a filter gave no verdict on an answer whose delivery is guaranteed. No later answer may pass that one. */
  #filterError?: unknown;
  /** The draft that has not left yet. A newer one replaces it, so a slow channel never slows the model. */
  #nextDraft?: { text: string };
  /** The draft that was handed on, until a reply replaces it. */
  #shownDraft?: Delivery;
  /** The same for `onEvent`, which is told of a reply even if its channel then fails. */
  #toldDraft = '';
  /** For each text that came with a tool call, the entry that had it first. */
  readonly #interimEntries = new Map<string, string>();

  constructor(
    private readonly turn: Turn,
    private readonly generation: Generation,
    private readonly host: Host,
    private readonly attempt: TurnAttempt,
  ) {}

  draft(text: string): void {
    if (this.#nextDraft) {
      this.#nextDraft.text = text;
      return;
    }
    const draft = { text };
    this.#nextDraft = draft;
    this.#last = this.#last.then(() => {
      if (this.#nextDraft === draft) this.#nextDraft = undefined;
      return this.#offer({ kind: 'draft', text: draft.text });
    });
  }

  /**
   * Never rejects.
   * @param name Tells it from the turn's other deliveries, and is the same in every attempt.
   */
  send(kind: Exclude<Delivery['kind'], 'draft'>, text: string, name: string): Promise<void> {
    return this.#send({ kind, text }, name);
  }

  /**
   * Sends a stored response, whose entry names it. A text that comes with a call for the second time gets the name
   * of the first, so that the pipeline knows it, also after a restart or once the first has left the context.
   */
  reply(response: AssistantMessage, entryId: string): Promise<void> {
    const text = textOf(response);
    if (toolCalls(response).length === 0) return this.#send({ kind: 'reply', text }, entryId);
    const firstEntryId = this.#interimEntries.get(text.trim()) ?? entryId;
    this.#interimEntries.set(text.trim(), firstEntryId);
    return this.#send({ kind: 'reply', text, isInterim: true }, firstEntryId);
  }

  /** Waits for what has been offered, and takes back a draft that no reply replaced. */
  async finish(): Promise<void> {
    await this.#last;
    if (this.#toldDraft) this.#tell({ kind: 'draft', text: '' });
    const draft = this.#shownDraft;
    this.#shownDraft = undefined;
    if (draft) this.attempt.withdrawDraft(draft);
  }

  takeFilterError(): unknown {
    const error = this.#filterError;
    this.#filterError = undefined;
    return error;
  }

  #send(output: Output, name: string): Promise<void> {
    this.#nextDraft = undefined;
    this.#last = this.#last.then(() => this.#offer(output, `${this.turn.id}:${name}`));
    return this.#last;
  }

  async #offer(output: Output, id?: string): Promise<void> {
    const { kind, text } = output;
    const isAnswer = kind === 'reply' || kind === 'command';
    if (!text.trim() || (isAnswer && this.#filterError)) return;
    const { message, route } = this.turn;
    const offered: Delivery = { ...output, sessionKey: route.key, to: message.replyTo ?? message.from, id };
    let approved: Delivery | undefined;
    try {
      const verdict = message.silent
        ? { withheld: 'silent turn' }
        : await this.generation.call('filterDelivery', offered, this.turn);
      if ('withheld' in verdict) {
        if (kind !== 'draft')
          this.host.emit({ type: 'withheld', sessionKey: route.key, delivery: offered, reason: verdict.withheld });
        return;
      }
      approved = { ...verdict, ...(await asStored(this.generation, route.key, { text: verdict.text })), id };
      if (kind === 'draft') this.#shownDraft = approved;
      if (kind === 'draft' || isAnswer) this.#tell(approved);
      await this.attempt.deliver?.(approved);
      if (kind === 'reply') this.#shownDraft = undefined;
      if (kind !== 'draft' && kind !== 'error') this.replies.push(approved.text);
    } catch (error) {
      const problem = this.host.redact(`The ${kind} in ${route.key} was not delivered. ${messageOf(error)}`);
      const { guaranteesDelivery } = this.attempt;
      // A pipeline refuses a delivery only when it is stopping, and the next attempt offers it again.
      const isExpected = kind === 'draft' || (approved && guaranteesDelivery);
      this.host.log[isExpected ? 'debug' : 'error']({ sessionKey: route.key }, problem);
      if (!approved && isAnswer && guaranteesDelivery) this.#filterError = error;
      if (!approved || kind === 'draft') return;
      this.undelivered.push(approved);
      this.lastError = problem;
    }
  }

  #tell(delivery: Pick<Delivery, 'kind' | 'text'>): void {
    const { onEvent } = this.attempt;
    const isDraft = delivery.kind === 'draft';
    if (!onEvent || (isDraft && delivery.text === this.#toldDraft)) return;
    onEvent(textEvent(delivery, this.#toldDraft));
    this.#toldDraft = isDraft ? delivery.text : '';
  }
}
