import { existsSync, readFileSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import type { Config } from '@threadkeep/kernel';
import { isThreadkeepError, messageOf, ThreadkeepError } from '@threadkeep/sdk';
import JSON5 from 'json5';
import { asWritten, withAgentList } from './agent-entries.js';

const MAX_BYTES = 4 * 1024 * 1024;
const MAX_DEPTH = 64;

/** A `${NAME}` whose variable is not set. It matters only if something reads that key. */
interface UnsetVariable {
  name: string;
  path: string[];
}

/** A config, and where it came from. */
export interface ConfigFile {
  /** It may not exist, if the user named none. */
  path: string;
  config: Config;
  unset: UnsetVariable[];
  /** Names the keys in a message as the file has them. */
  asWritten(this: void, message: string): string;
}

export const expandHome = (path: string): string => path.replace(/^~(?=$|[\\/])/, homedir());

export function findStateDir(named: string | undefined): string {
  const stateDir = resolve(expandHome(named ?? (process.env.THREADKEEP_STATE_DIR || '~/.threadkeep')));
  if (existsSync(stateDir) && !statSync(stateDir).isDirectory()) {
    throw new ThreadkeepError('BAD_STATE_DIR', `${stateDir} is a file. The state directory must be a folder.`);
  }
  return stateDir;
}

function expand(value: unknown, path: string[], unset: UnsetVariable[]): unknown {
  if (path.length > MAX_DEPTH) throw new Error(`it is nested more than ${MAX_DEPTH} deep`);
  if (typeof value === 'string') {
    return value.replace(/\$(\$?)\{([A-Za-z_]\w*)\}/g, (reference, escaped: string, name: string) => {
      if (escaped) return reference.slice(1);
      if (process.env[name] === undefined) unset.push({ name, path });
      return process.env[name] ?? reference;
    });
  }
  if (typeof value !== 'object' || !value) return value;
  const entries = Object.entries(value).map(([key, item]) => [key, expand(item, [...path, key], unset)] as const);
  return Array.isArray(value) ? entries.map(([, item]) => item) : Object.fromEntries(entries);
}

function parse(path: string): unknown {
  if (statSync(path).size > MAX_BYTES) throw new Error(`it is larger than ${MAX_BYTES} bytes`);
  const text = new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(path));
  return text.trim() ? JSON5.parse(text) : {};
}

/** Reads the named file, else the state directory's `threadkeep.json`, else its `openclaw.json`. */
export function readConfigFile(stateDir: string, named: string | undefined): ConfigFile {
  const own = join(stateDir, 'threadkeep.json');
  const path =
    named === undefined ? [own, join(stateDir, 'openclaw.json')].find(existsSync) : resolve(expandHome(named));
  if (path === undefined) return { path: own, config: {}, unset: [], asWritten: (message) => message };
  if (!existsSync(path))
    throw new ThreadkeepError('CONFIG_INVALID', `There is no config file at ${path}. Check --config.`);
  try {
    const unset: UnsetVariable[] = [];
    const written = parse(path) as Config;
    if (typeof written !== 'object' || !written || Array.isArray(written))
      throw new Error('it does not hold an object');
    const config = expand(withAgentList(written), [], unset) as Config;
    return { path, config, unset, asWritten: (message) => asWritten(message, written) };
  } catch (cause) {
    if (isThreadkeepError(cause)) throw new ThreadkeepError(cause.code, `${cause.message} Correct it in ${path}.`);
    throw new ThreadkeepError(
      'CONFIG_INVALID',
      `Cannot read ${path}: ${messageOf(cause)}. It must be a JSON5 object, saved as UTF-8.`,
      { cause },
    );
  }
}
