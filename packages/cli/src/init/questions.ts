import { createInterface } from 'node:readline/promises';
import { printError } from '@threadkeep/library/internal';
import { ThreadkeepError } from '@threadkeep/sdk';
import { untilAborted } from '@threadkeep/util';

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
