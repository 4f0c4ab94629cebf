import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expandHome, printError } from '@threadkeep/library/internal';
import { isThreadkeepError, ThreadkeepError } from '@threadkeep/sdk';
import { describeImport, requireComplete } from '../commands/import.js';

/** OpenClaw's state directory, if it is where OpenClaw would look for it. */
export function findOpenClaw(): string | undefined {
  const folder = resolve(expandHome(process.env.OPENCLAW_STATE_DIR || '~/.openclaw'));
  return ['openclaw.json', 'agents'].some((name) => existsSync(join(folder, name))) ? folder : undefined;
}

/** Does what `threadkeep import openclaw` does. Its report goes to standard error, since the result is init's. */
export async function bringOver(folder: string, stateDir: string): Promise<void> {
  const { importOpenClaw } = await import('@threadkeep/import');
  const result = await importOpenClaw(folder, { stateDir }).catch((error: unknown) => {
    if (!isThreadkeepError(error, 'INTERRUPTED')) throw error;
    throw new ThreadkeepError(error.code, 'Interrupted. "threadkeep import openclaw DIR" completes the import.');
  });
  printError(describeImport(result));
  requireComplete(result);
}
