import { type Message, ThreadkeepError, z } from '@threadkeep/sdk';
import { fieldsOf, valueAt } from '@threadkeep/util';
import { agentSays, userSays } from '../messages.js';
import { KINDS, type Question } from '../questions/question.js';

const MAX_QUESTIONS = 2000;

const wording = z.union([z.string().trim().min(1).max(1000), z.number().transform(String)]);
const wordings = z.union([wording.transform((text) => [text]), z.array(wording).min(1).max(20)]);
const questionText = z.string().trim().min(1).max(1000);

const ownSet = z.object({
  questions: z
    .array(
      z.object({
        question: questionText,
        answer: wordings,
        stale: wordings.optional(),
        kind: z.enum(KINDS).optional(),
      }),
    )
    .min(1)
    .max(MAX_QUESTIONS),
});

const locomoTurn = z.object({
  speaker: z.string(),
  dia_id: z.string(),
  text: z.string(),
  blip_caption: z.string().optional(),
});
const locomoQuestions = z.object({
  qa: z
    .array(
      z.object({
        question: questionText,
        answer: z.union([z.string(), z.number()]).nullish(),
        evidence: z.array(z.string()).default([]),
        category: z.number().optional(),
      }),
    )
    .max(MAX_QUESTIONS),
});
/** LoCoMo's questions that the conversation does not answer. */
const ADVERSARIAL = 5;

function parse<Schema extends z.ZodType>(schema: Schema, value: unknown, where: string): z.output<Schema> {
  const { data, error } = schema.safeParse(value);
  if (!error) return data;
  const [issue] = error.issues;
  const field = issue?.path.map((key) => (typeof key === 'number' ? `#${key + 1}` : String(key))).join(' ');
  throw new ThreadkeepError('NOT_A_QUESTION_SET', `${where} has a wrong ${field || 'shape'}: ${issue?.message}.`);
}

/** The questions beside a list of messages, if there are any. */
export function questionsIn(value: unknown, where: string): Question[] | undefined {
  if (valueAt(value, ['questions']) === undefined) return undefined;
  return parse(ownSet, value, where).questions.map(({ question, answer, stale = [], kind }) => ({
    kind: kind ?? (stale.length > 0 ? 'correction' : 'fact'),
    text: question,
    answers: answer,
    stale,
  }));
}

export const isLocomo = (value: unknown): boolean => valueAt(value, ['qa']) !== undefined;

/** One of LoCoMo's conversations. Its first speaker plays the user, and the other the agent. */
export function fromLocomo(value: unknown, where: string): { messages: Message[]; questions: Question[] } {
  const conversation = valueAt(value, ['conversation']) ?? value;
  const messages: Message[] = [];
  const places = new Map<string, number>();
  const sessions = Object.keys(fieldsOf(conversation))
    .filter((name) => /^session_\d+$/.test(name))
    .sort((first, second) => first.localeCompare(second, 'en', { numeric: true }));
  if (sessions.length === 0)
    throw new ThreadkeepError('NOT_A_QUESTION_SET', `${where} has LoCoMo's "qa", but no "session_1".`);
  for (const name of sessions) {
    const turns = parse(z.array(locomoTurn), valueAt(conversation, [name]), `${where}, ${name},`);
    const when = parse(z.string().default(''), valueAt(conversation, [`${name}_date_time`]), `${where}, ${name},`);
    const time = Date.parse(`${when.replace(/^(.*) on (.*)$/, '$2 $1')} UTC`) || 0;
    for (const [index, { speaker, dia_id: id, text, blip_caption: caption }] of turns.entries()) {
      const says = speaker === valueAt(conversation, ['speaker_a']) ? userSays : agentSays;
      const said = `${index === 0 && when ? `[${when}]\n` : ''}${speaker}: ${text}${caption ? `\n[${caption}]` : ''}`;
      places.set(id, messages.length);
      messages.push(says(said, time));
    }
  }
  const questions = parse(locomoQuestions, value, where)
    .qa.filter(({ category }) => category !== ADVERSARIAL)
    .map(({ question, answer, evidence }): Question => {
      const ids = evidence.flatMap((list) => list.split(/[;,\s]+/));
      const answers = [String(answer ?? '')];
      return { kind: 'fact', text: question, answers, stale: [], places: ids.flatMap((id) => places.get(id) ?? []) };
    });
  return { messages, questions };
}
