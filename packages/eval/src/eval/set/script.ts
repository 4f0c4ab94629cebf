// The parts that the bundled conversations are written in. All of their text was written by a model for this project.
import type { Kind } from '../../questions/question.js';

/** Something said once: by the user, by the agent when `prompt` asks it, or by the tool that `command` runs. */
export interface Line {
  text: string;
  prompt?: string;
  command?: string;
}

/** A question, and what must be said in a conversation for it to have an answer. */
export interface Item {
  kind: Kind;
  line: Line;
  question: string;
  answers: string[];
  /** What the line corrects, and its answers. */
  earlier?: { line: Line; answers: string[] };
}

export type Language = 'en' | 'de' | 'es' | 'vi';

/** One bundled conversation, less the small talk that fills it. */
export interface Script {
  name: string;
  language: Language;
  genre: 'chat' | 'support' | 'tools';
  opening: string;
  /** What the small talk is about. */
  topics: string[];
  items: Item[];
}

/** In these, `answer` has each accepted wording, with `|` between them. */
const said =
  (kind: Kind) =>
  (text: string, question: string, answer: string): Item => ({
    kind,
    line: { text },
    question,
    answers: answer.split('|'),
  });

type Said = ReturnType<typeof said>;
export const fact: Said = said('fact');
export const rule: Said = said('rule');
export const task: Said = said('task');

export function correction(before: string, after: string, question: string, answer: string, stale: string): Item {
  return {
    ...said('correction')(after, question, answer),
    earlier: { line: { text: before }, answers: stale.split('|') },
  };
}

/** A fact that only the agent states. */
export function told(prompt: string, text: string, question: string, answer: string): Item {
  return { ...fact(text, question, answer), line: { text, prompt } };
}

/** A fact that only a tool's output has. */
export function found(command: string, text: string, question: string, answer: string): Item {
  return { ...fact(text, question, answer), line: { text, command } };
}
