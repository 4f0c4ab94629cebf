import { hashOf } from '@threadkeep/util';
import { KINDS } from './people.js';

const fits = (expected, text = '') => (typeof expected === 'string' ? expected === text : expected.test(text));

/** Judges by what each person received. */
export class Oracle {
  violations = [];
  repeats = 0;
  #chats = new Map();
  #effects = new Set();
  #dead;

  #fail(check, detail) {
    this.violations.push(`[${check}] ${detail}`);
  }

  addChat(name, key, messages) {
    this.#chats.set(name, { key, messages, received: [] });
  }

  /** A tool or a command has acted outside the session. */
  effect(mark) {
    if (this.#effects.has(mark)) this.#fail('effect-once', `${mark} took effect twice`);
    this.#effects.add(mark);
  }

  received({ to, kind, text, id }, gateway) {
    if (kind === 'draft' || kind === 'notice') return;
    this.#chats.get(to.group?.id ?? to.senderId).received.push({ text, id, gateway });
  }

  /** Call it when nothing waits any more. */
  async judge({ use }, tally) {
    this.#dead = await use('queue').list({ state: 'dead', kind: 'message' });
    for (const [name, { key, messages, received }] of this.#chats) {
      const texts = this.#withoutAllowedRepeats(name, received);
      const outcomes = [];
      for (const { message } of messages) {
        const record = await use('queue').find(hashOf(key, message.id));
        outcomes.push(record?.outcome ?? record?.state);
        tally('outcomes', outcomes.at(-1));
      }
      this.#checkOutcomes(name, messages, outcomes);
      this.#checkInOrder(name, messages, outcomes, this.#withoutPassing(name, messages, outcomes, texts));
      const resets = messages.filter(({ kind }, index) => kind === 'reset' && outcomes[index] !== 'cancelled').length;
      const conversations = (await use('storage').transcripts(key)).length;
      if (conversations !== resets + 1)
        this.#fail('effect-once', `${name} has ${conversations} conversations after ${resets} resets`);
    }
  }

  /** A piece may come again, at once, only if the gateway that sent it was cut off before it could record that. */
  #withoutAllowedRepeats(name, received) {
    return received.flatMap((piece, index) => {
      const before = received[index - 1];
      if (piece.id !== before?.id) return [piece.text];
      if (before.gateway.wasCutOff && before.gateway !== piece.gateway) this.repeats++;
      else this.#fail('sent-once', `${name} got "${piece.text}" twice, with no crash`);
      return [];
    });
  }

  #checkOutcomes(name, messages, outcomes) {
    const lastStop = messages.findLastIndex(({ kind }) => kind === 'stop');
    messages.forEach(({ kind, mark }, index) => {
      const usual = KINDS[kind].text ? 'handled' : ({ silent: 'withheld', refused: 'dead' }[kind] ?? 'answered');
      // One /compact takes the place of another, and a reset drops it.
      const isExcused =
        (outcomes[index] === 'cancelled' && index < lastStop) || (kind === 'compact' && outcomes[index] === 'dead');
      if (outcomes[index] === usual || isExcused) return;
      const reason = this.#dead.find(({ body }) => body.message.text.includes(`${mark}>`))?.notes.error ?? '';
      this.#fail('outcome', `the ${kind} ${mark} of ${name} ended as ${outcomes[index]}. ${reason}`);
    });
  }

  /** Counts the answers that may pass others, and returns the rest. */
  #withoutPassing(name, messages, outcomes, texts) {
    let rest = texts;
    for (const [kind, { passes }] of Object.entries(KINDS).filter(([, each]) => each.passes)) {
      const own = outcomes.filter((_, index) => messages[index].kind === kind);
      const answers = rest.filter((text) => passes.test(text)).length;
      const handled = own.filter((outcome) => outcome === 'handled').length;
      // One that was answered just before a crash may be cancelled or fail afterwards.
      if (answers < handled || answers > own.length)
        this.#fail('answered', `${name} has ${answers} answers to ${handled} ${kind} commands`);
      rest = rest.filter((text) => !passes.test(text));
    }
    return rest;
  }

  #checkInOrder(name, messages, outcomes, all) {
    const isFailure = (text) => /could not answer/.test(text);
    const mayFailOutOfTurn = messages.some(({ kind }) => kind === 'compact');
    const dead = outcomes.filter((outcome) => outcome === 'dead').length;
    if (all.filter(isFailure).length < dead)
      this.#fail('answered', `${name} was not told of each of its ${dead} failures`);
    const texts = mayFailOutOfTurn ? all.filter((text) => !isFailure(text)) : all;

    let next = 0;
    for (const [index, { kind, mark }] of messages.entries()) {
      if (kind === 'refused' && (mayFailOutOfTurn || outcomes[index] === 'cancelled')) continue;
      // A cancelled command has neither an effect nor an answer.
      if (KINDS[kind].text && outcomes[index] === 'cancelled') {
        if (this.#effects.has(mark)) this.#fail('effect-once', `${mark} took effect, but was cancelled`);
        continue;
      }
      for (const expected of KINDS[kind].answer?.(mark) ?? []) {
        if (fits(expected, texts[next])) next++;
        else if (outcomes[index] !== 'cancelled')
          return this.#fail(
            'answered',
            `${name} expected ${expected}, and got "${texts[next]}" after "${texts[next - 1]}"`,
          );
      }
      if (kind === 'command' && texts[next - 1] === `counted ${mark}` && !this.#effects.has(mark))
        this.#fail('effect-once', `${mark} had no effect`);
    }
    if (next < texts.length) this.#fail('sent-once', `${name} also got "${texts[next]}"`);
  }
}
