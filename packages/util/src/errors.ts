import { ThreadkeepError } from '@threadkeep/sdk';

/** A refusal of what a caller asked for. */
export const invalidRequest = (message: string): ThreadkeepError => new ThreadkeepError('INVALID_REQUEST', message);

/** The code of a failed system call, such as `ENOENT`. */
export const codeOf = (error: unknown): string => (error as NodeJS.ErrnoException | undefined)?.code ?? '';

/** Passes each message on only the first time, for a problem that is met again and again. */
export function onceEach(report: (message: string) => void): (message: string) => void {
  const reported = new Set<string>();
  return (message) => {
    if (!reported.has(message)) report(message);
    reported.add(message);
  };
}
