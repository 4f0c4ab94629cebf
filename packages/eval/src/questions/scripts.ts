// The bundled conversations: their lines and questions, and the small talk between them.
import PHRASES from '#data/phrases.json' with { type: 'json' };
import type { Message } from '@threadkeep/sdk';
import { agentSays, completed, userSays } from '../messages.js';
import type { Kind } from './question.js';
import { type Random, seeded } from './random.js';

/** Something said once: by the user, by the agent when `prompt` asks it, or by the tool that `command` runs. */
export interface Line {
  text: string;
  prompt?: string;
  command?: string;
  /** Each accepted wording of the value that it gives. */
  answers: string[];
}

/** One bundled conversation, less the small talk that fills it. */
export interface Script {
  name: string;
  language: 'en' | 'de' | 'es' | 'vi';
  genre: 'chat' | 'support' | 'tools';
  opening: string;
  /** What the small talk is about. */
  topics: string[];
  items: (Line & { kind: Kind; question: string; corrects?: Line })[];
}

/** Sentences that one language's small talk is put together from. `@` stands for a topic, and `#` for a number. */
export interface Phrases {
  remarks: string[];
  questions: string[];
  advice: string[];
  acknowledgements: string[];
  /** For work with tools, where a topic is a part of a program. */
  work?: { requests: string[]; reports: string[] };
}

const ADVICE_SENTENCES = 7;
const OUTPUT_LINES = 14;
const EVENTS = ['started', 'finished', 'queued', 'skipped', 'retried', 'flushed'];

/** Writes the turns of a script's conversation, the same on every run. */
export class TurnWriter {
  readonly #random: Random;
  #calls = 0;

  constructor(
    private readonly script: Script,
    private readonly seed: number,
  ) {
    this.#random = seeded(seed);
  }

  /** A turn that no question asks about. */
  smallTalk(): Message[] {
    const { language, genre, topics } = this.script;
    const topic = this.#random.pick(topics);
    const work = genre === 'tools' && PHRASES[language].work;
    if (work) {
      return [
        userSays(this.#phrase(work.requests, topic)),
        ...this.#run(`tail logs/${topic}.log`, this.#output(topic)),
        agentSays(this.#phrase(work.reports, topic)),
      ];
    }
    const { remarks, questions, advice } = PHRASES[language];
    const answer = new Set(Array.from({ length: ADVICE_SENTENCES }, () => this.#phrase(advice, topic)));
    return [
      userSays(`${this.#phrase(remarks, topic)} ${this.#phrase(questions, topic)}`),
      agentSays([...answer].join(' ')),
    ];
  }

  /** A turn in which `line` is said, and the index of the message that says it. */
  saying({ text, prompt, command }: Line): { messages: Message[]; at: number } {
    const { remarks, acknowledgements } = PHRASES[this.script.language];
    const acknowledgement = agentSays(this.#random.pick(acknowledgements));
    if (prompt) return { messages: [userSays(prompt), agentSays(text)], at: 1 };
    if (command) {
      const output = this.#output('job').toSpliced(this.#random.below(OUTPUT_LINES), 0, text);
      return { messages: [userSays(command), ...this.#run(command, output), acknowledgement], at: 2 };
    }
    // Some lines stand alone, and some come after a remark, so that their place in a message gives nothing away.
    const remark = this.#random.below(2) ? `${this.#phrase(remarks, this.#random.pick(this.script.topics))} ` : '';
    return { messages: [userSays(remark + text), acknowledgement], at: 0 };
  }

  #phrase(phrases: readonly string[], topic: string): string {
    return this.#random
      .pick(phrases)
      .replace('@', topic)
      .replace('#', () => String(5 * (2 + this.#random.below(10))));
  }

  #output(topic: string): string[] {
    const random = this.#random;
    return Array.from(
      { length: OUTPUT_LINES },
      () =>
        `INFO ${topic}[${random.below(8)}] run r${10_000 + random.below(90_000)} ${random.pick(EVENTS)} elapsed=${random.below(900)}ms`,
    );
  }

  #run(command: string, output: string[]): Message[] {
    const id = `eval_${this.seed}_${this.#calls++}`;
    return [
      completed({ role: 'assistant', content: [{ type: 'toolCall', id, name: 'exec', arguments: { command } }] }),
      completed({ role: 'toolResult', toolCallId: id, toolName: 'exec', content: output.join('\n') }),
    ];
  }
}
