// Reads the config file, and lays the command line's changes over it.
import { existsSync, readFileSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import type { Config } from '@threadkeep/kernel';
import { isThreadkeepError, messageOf, normalizeAgentId, ThreadkeepError } from '@threadkeep/sdk';
import { fieldsOf, isObject, valueAt } from '@threadkeep/util';
import JSON5 from 'json5';

const MAX_BYTES = 4 * 1024 * 1024;
const MAX_DEPTH = 64;

/** @param path The file, if the config came from one. */
export const invalidConfig = (problem: string, path?: string): ThreadkeepError =>
  new ThreadkeepError('CONFIG_INVALID', `Invalid config${path ? ` in ${path}` : ''}: ${problem}.`);

interface Agents {
  list?: unknown;
  entries?: unknown;
  ownership?: unknown;
  defaults?: { workspace?: unknown; systemAgent?: { agentId?: unknown } };
}

/**
 * Turns the map `agents.entries`, OpenClaw's newer form, into `agents.list`. Plugins read only the list, so
 * none of them can miss an agent's restrictions.
 */
export function withAgentList(config: Config): Config {
  const { entries, ownership, ...agents } = fieldsOf(config.agents) as Agents;
  if (entries === undefined) return config;
  if (agents.list !== undefined) throw invalidConfig('there is both agents.list and agents.entries; keep one');
  if (!isObject(entries)) throw invalidConfig('agents.entries must be an object, with each agent under its id');
  const given = Object.entries(entries).map(([id, entry]): Config & { id: string } => {
    if (!isObject(entry)) throw invalidConfig(`agents.entries.${id} must be an object`);
    return { ...entry, id };
  });

  const { workspace: root, systemAgent } = agents.defaults ?? {};
  const marked = given.find((agent) => agent.default === true);
  const isExplicit = ownership === 'explicit' && given.length > 1;
  const defaultAgent = (isExplicit ? given.find(({ id }) => id === systemAgent?.agentId) : marked) ?? given[0];
  const list = given.map((agent) => {
    const id = normalizeAgentId(agent.id);
    const isDefault = agent === defaultAgent;
    const ownFolder = typeof root === 'string' ? `${root}/${id}` : `workspace-${id}`;
    const workspace = agent.workspace ?? (isDefault && !isExplicit ? undefined : ownFolder);
    return { ...agent, default: isDefault, workspace };
  });
  return { ...config, agents: { ...agents, list } };
}

/** Names the keys in a message as the config has them. */
export function asWritten(message: string, config: Config): string {
  const { entries } = Object(config.agents) as Agents;
  if (!isObject(entries)) return message;
  const ids = Object.keys(entries);
  return message.replace(/agents\.list\.(\d+)/g, (_path, index: string) => `agents.entries.${ids[Number(index)]}`);
}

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
    const written = parse(path);
    if (!isObject(written)) throw new Error('it does not hold an object');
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

/** Values by dotted path. `undefined` leaves the config alone, and `null` removes the key. */
export type Overrides = Record<string, unknown>;

function withValue(section: unknown, [key, ...rest]: string[], value: unknown): unknown {
  if (key === undefined) return value ?? undefined;
  // A section of the wrong type stays as it is, for the schemas to report.
  if (section !== undefined && !isObject(section)) return section;
  return { ...section, [key]: withValue(section?.[key], rest, value) };
}

/** A copy of the config with what the command line changes. */
export function override(config: Config, overrides: Overrides): Config {
  const given = Object.entries(overrides).filter(([, value]) => value !== undefined);
  return given.reduce((changed, [path, value]) => withValue(changed, path.split('.'), value) as Config, config);
}

/** A config that has only what is at these dotted paths. */
export function pick(config: Config, paths: readonly string[]): Config {
  return override({}, Object.fromEntries(paths.map((path) => [path, valueAt(config, path.split('.'))])));
}
