import { isThreadkeepError, ThreadkeepError } from '@threadkeep/sdk';
import { InvalidArgumentError, Option } from 'commander';

/** Parses a flag's value as a whole number of at least `least`. */
export const wholeNumber =
  (least: number, most: number = Infinity) =>
  (text: string): number => {
    if (/^\d{1,15}$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(
      `Give a whole number ${most === Infinity ? `of ${least} or more` : `from ${least} to ${most}`}.`,
    );
  };

export const limit = (text: string): number => (text === 'all' ? 1e15 : wholeNumber(1)(text));

/** A mistake on the command line; the exit code is 2. */
export const usageError = (message: string): ThreadkeepError => new ThreadkeepError('USAGE', message);

/** The flags that choose whose sessions a command works on. */
export interface StoreFlags {
  agent?: string;
  allAgents?: boolean;
  store?: string;
}

export function requireOneStore({ agent, allAgents, store }: StoreFlags): void {
  if ([agent, allAgents, store].filter(Boolean).length > 1)
    throw usageError('Use only one of --agent, --all-agents and --store.');
}

/** Gathers a flag that is given several times. */
export const repeatable = (value: string, earlier: string[] = []): string[] => [...earlier, value];

/** One of our own errors, which a command can report and go on from. An interrupt is none. */
export const isFailure = (error: unknown): error is ThreadkeepError =>
  isThreadkeepError(error) && error.code !== 'INTERRUPTED';

/** A path as a shell takes it, for a command that the user is to copy. */
export const quoted = (path: string): string =>
  /^[\w./:@-]+$/.test(path) ? path : `'${path.replaceAll("'", "'\\''")}'`;

export const conversationOption = (): Option =>
  new Option('--conversation <n>', 'which of a file’s conversations, from 1').argParser(wholeNumber(1));
