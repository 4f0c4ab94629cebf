import { createInterface } from 'node:readline/promises';
import { printError, table } from '@threadkeep/library/internal';
import { isThreadkeepError, ThreadkeepError } from '@threadkeep/sdk';
import { untilAborted } from '@threadkeep/util';
import { usageError } from '../commands/flags.js';
import { type Choice, nameOf } from './choice.js';
import { findModels, type Named, namedModels } from './find-models.js';

/** Asks on the terminal. Ctrl-C and Ctrl-D end the command as interrupted. */
export class Questions {
  constructor(private readonly interrupt: AbortSignal) {}

  async text(question: string): Promise<string> {
    const lines = createInterface({ input: process.stdin, output: process.stderr });
    const left = new AbortController();
    const leave = (): void => left.abort(new ThreadkeepError('INTERRUPTED', 'Interrupted.'));
    lines.on('SIGINT', leave).on('close', leave);
    try {
      return (
        await untilAborted(lines.question(`${question} `), AbortSignal.any([left.signal, this.interrupt]))
      ).trim();
    } catch (error) {
      printError('');
      left.signal.throwIfAborted();
      throw error;
    } finally {
      lines.close();
    }
  }

  async confirm(question: string, usual: boolean): Promise<boolean> {
    for (;;) {
      const answer = await this.text(`${question} ${usual ? '[Y/n]' : '[y/N]'}`);
      if (answer === '') return usual;
      if (/^(y|yes|n|no)$/i.test(answer)) return /^y/i.test(answer);
    }
  }
}

const MOST_LISTED = 20;

const sourceOf = ({ baseUrl, keyVariable }: Choice): string =>
  baseUrl ? `at ${baseUrl}` : `with the key in ${keyVariable}`;

/** Asks until the answer is one of the models found, another model, or a server. */
async function askForModel(
  choices: readonly Choice[],
  named: Named,
  questions: Questions,
  signal: AbortSignal,
): Promise<Choice> {
  const listed = choices.slice(0, MOST_LISTED);
  if (listed.length === 0) printError('Found no provider key in the environment, and no local server with a model.');
  else printError(table(listed.map((choice, index) => [`${index + 1}.`, nameOf(choice), sourceOf(choice)])));
  for (;;) {
    const answer = await questions.text(
      listed.length > 0
        ? 'Which model? Give a number, a provider/id or a server’s address [1]:'
        : 'Give a provider/id, or a server’s address:',
    );
    const picked =
      listed[Number(answer || 1) - 1] ?? choices.find((choice) => [nameOf(choice), choice.model].includes(answer));
    if (picked) return picked;
    try {
      const typed = answer.includes('://') ? { baseUrl: answer } : { model: answer };
      const [first, ...others] = await namedModels({ ...named, ...typed }, signal);
      if (first)
        return others.length === 0
          ? first
          : await askForModel([first, ...others], { ...named, ...typed }, questions, signal);
    } catch (error) {
      if (!isThreadkeepError(error, 'USAGE')) throw error;
      printError(error.message);
    }
  }
}

/** The model that the flags name or that is found. Without `questions`, a doubt is a usage error, unless `yes` takes the first. */
export async function chooseModel(
  flags: Named & { yes?: boolean },
  questions: Questions | undefined,
  signal: AbortSignal,
): Promise<Choice> {
  const isNamed = flags.model !== undefined || flags.baseUrl !== undefined;
  if (!isNamed && (flags.apiKeyEnv ?? flags.api) !== undefined)
    throw usageError('--api-key-env and --api go with --model or --base-url.');
  const choices = await (isNamed ? namedModels(flags, signal) : findModels(signal));
  const [first] = choices;
  const isSettled = choices.length === 1 && (isNamed || !questions);
  if (first && (isSettled || flags.yes)) return first;
  if (questions) return askForModel(choices, flags, questions, signal);
  if (!first)
    throw usageError(
      'Found no provider key in the environment, and no local server with a model. Set a key such as OPENAI_API_KEY, or pass --model provider/id or --base-url.',
    );
  throw usageError(
    `Found ${choices.slice(0, MOST_LISTED).map(nameOf).join(', ')}. Choose with --model, or pass --yes for the first.`,
  );
}
