import { existsSync } from 'node:fs';
import { access } from 'node:fs/promises';
import { resolve } from 'node:path';
import type { KeyedRow } from '@threadkeep/sdk';
import { cannot } from '../disk/durable.js';
import { storePaths } from '../layout.js';
import { Store } from './store.js';

/**
 * The rows of a `sessions.json` and its journal, most recently updated first. It writes nothing.
 * @param warn Told of damage that the read recovered from.
 */
export async function readStoreFile(
  path: string,
  warn = (message: string): void => process.emitWarning(message),
): Promise<KeyedRow[]> {
  const paths = storePaths(resolve(path));
  const failed = cannot(`read the session store ${path}`);
  if (!existsSync(paths.journal)) await access(path).catch(failed);
  return new Store(paths, warn).list().catch(failed);
}
