import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { ThreadkeepError } from '@threadkeep/sdk';
import { expandHome } from '../config/file.js';

/** OpenClaw's state directory, if it is where OpenClaw would look for it. */
export function findOpenClaw(): string | undefined {
  const folder = resolve(expandHome(process.env.OPENCLAW_STATE_DIR || '~/.openclaw'));
  return ['openclaw.json', 'agents'].some((name) => existsSync(join(folder, name))) ? folder : undefined;
}

/** Runs `threadkeep import openclaw`. Its report goes to standard error, since the result is init's. */
export async function importOpenClaw(folder: string, stateDir: string, interrupt: AbortSignal): Promise<void> {
  const args = [process.argv[1] ?? '', '--state-dir', stateDir, 'import', 'openclaw', resolve(expandHome(folder))];
  const child = spawn(process.execPath, args, { stdio: ['ignore', process.stderr, 'inherit'] });
  interrupt.addEventListener('abort', () => child.kill('SIGINT'));
  const [code] = (await once(child, 'close')) as [number | null];
  if (code !== 0)
    throw new ThreadkeepError(
      'IMPORT_FAILED',
      'The import did not finish. Correct what it names and run it again, or pass --no-import.',
    );
}
