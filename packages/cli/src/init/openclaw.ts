import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expandHome } from '../config/file.js';

/** OpenClaw's state directory, if it is where OpenClaw would look for it. */
export function findOpenClaw(): string | undefined {
  const folder = resolve(expandHome(process.env.OPENCLAW_STATE_DIR || '~/.openclaw'));
  return ['openclaw.json', 'agents'].some((name) => existsSync(join(folder, name))) ? folder : undefined;
}
