/** What a question asks about. */
export const KINDS = ['fact', 'rule', 'correction', 'task'] as const;

export type Kind = (typeof KINDS)[number];

/** A question whose answer a conversation gives. */
export interface Question {
  kind: Kind;
  text: string;
  /** Any one of them is right. */
  answers: string[];
  /** What was right before a correction. */
  stale: string[];
  /** The indexes of the messages that give the answer, and of those that gave the stale one, where that is known. */
  places?: number[];
  stalePlaces?: number[];
}
