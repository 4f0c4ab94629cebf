import { readFileSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { override } from '@threadkeep/library/internal';
import { messageOf, ThreadkeepError } from '@threadkeep/sdk';
import { fieldsOf, isObject } from '@threadkeep/util';
import JSON5 from 'json5';
import type { Fields } from './history.js';
import type { ImportReport } from './report.js';
import type { OldPaths, SourceFolder } from './source-folder.js';

const MAX_BYTES = 4 * 2 ** 20;
/** It also ends a circle of includes. */
const MAX_DEPTH = 64;
const MAX_INCLUDES = 200;
/** The keys whose files or folders Threadkeep reads. */
const READ_PATH = /(^|\.)(workspace|\w+File)$|^plugins\.load\.paths\.\d+$/;

function merged(base: unknown, over: unknown): unknown {
  if (Array.isArray(base) && Array.isArray(over)) return [...base, ...over];
  if (!isObject(base) || !isObject(over)) return over;
  return {
    ...base,
    ...Object.fromEntries(Object.entries(over).map(([key, value]) => [key, merged(base[key], value)])),
  };
}

/**
 * `openclaw.json` with the files that it includes, and its `${NAME}` references as they are. It fails if a part cannot
 * be read, since that part may have restricted something.
 */
export function readOpenClawConfig(source: SourceFolder, paths: OldPaths): Fields | undefined {
  let includes = 0;
  const read = (path: string, depth: number): unknown => {
    if (statSync(path).size > MAX_BYTES) throw new Error(`${path} is larger than ${MAX_BYTES} bytes`);
    return resolve(JSON5.parse(readFileSync(path, 'utf8').trim() || '{}'), dirname(path), depth);
  };
  const resolve = (value: unknown, folder: string, depth: number): unknown => {
    if (depth > MAX_DEPTH || includes > MAX_INCLUDES) throw new Error('it nests or includes too deeply');
    if (Array.isArray(value)) return value.map((item) => resolve(item, folder, depth + 1));
    if (!isObject(value)) return value;
    const { $include = [], ...own } = value;
    const parts = [$include].flat().map((name) => {
      const inside = paths.inside(String(name));
      const path = inside === undefined ? source.file(folder, String(name)) : source.file(inside);
      if (!path) throw new Error(`it includes ${String(name)}, which is not in the directory`);
      includes++;
      return read(path, depth + 1);
    });
    const rest = Object.fromEntries(Object.entries(own).map(([key, item]) => [key, resolve(item, folder, depth + 1)]));
    return (parts.length > 0 && Object.keys(rest).length === 0 ? parts : [...parts, rest]).reduce(merged);
  };
  const path = source.file('openclaw.json');
  try {
    const config = path === undefined ? undefined : read(path, 0);
    if (config === undefined || isObject(config)) return config;
    throw new Error('it does not hold an object');
  } catch (error) {
    throw new ThreadkeepError(
      'CONFIG_INVALID',
      `Cannot read ${path}: ${messageOf(error)}. Nothing was imported. Correct it, and run this again.`,
    );
  }
}

/**
 * OpenClaw's config as ours, and the paths in the old state directory that it needs copies of.
 * `isRecent` is for the releases that keep sessions in SQLite, whose defaults differ from ours.
 */
export function convertConfig(
  config: Fields,
  { paths, isRecent, report }: { paths: OldPaths; isRecent: boolean; report: ImportReport },
): { config: Fields; needed: string[] } {
  const needed: string[] = [];
  const convert = (value: unknown, path: string[]): unknown => {
    if (Array.isArray(value)) return value.map((item, index) => convert(item, [...path, String(index)]));
    if (isObject(value))
      return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, convert(item, [...path, key])]));
    if (typeof value !== 'string') return value;
    const key = path.join('.');
    const inside = paths.inside(value);
    const isRelative = inside === undefined && !/^([~/\\$]|\w:)/.test(value);
    if (READ_PATH.test(key) && (inside !== undefined || isRelative)) needed.push(inside ?? value);
    else if (path.at(-1) === 'workspace')
      report.left.push({ what: value, why: `it is outside the state directory, so ${key} uses it where it is` });
    return inside === undefined ? value : join(report.stateDir, inside);
  };
  const { reset, resetByType, idleMinutes, maintenance } = fieldsOf(config.session);
  const addsNoReset = isRecent && reset === undefined && (idleMinutes === undefined || resetByType !== undefined);
  const heartbeat = fieldsOf(fieldsOf(fieldsOf(config.agents).defaults).heartbeat);
  const sendsToOwner = isRecent && heartbeat.every !== undefined && heartbeat.target === undefined;
  const converted = override(convert(config, []) as Fields, {
    // The copies are in the default places, and none is cold. A store that stayed would have us write into OpenClaw's.
    'session.store': 'store' in fieldsOf(config.session) ? null : undefined,
    'cron.store': 'store' in fieldsOf(config.cron) ? null : undefined,
    'session.maintenance.coldStorage': 'coldStorage' in fieldsOf(maintenance) ? null : undefined,
    // Our default is a daily reset, which would end each imported conversation at its next message.
    'session.reset': addsNoReset ? { mode: 'none' } : undefined,
    'commands.ownerAllowFrom': ownersFor(config, report),
    'agents.defaults.heartbeat.target': sendsToOwner ? 'owner' : undefined,
  });
  return { config: converted, needed };
}

const CHANNEL_PREFIX = /^(telegram|tg|slack|discord|user):/i;

/** As `channel:id`, everyone who may write to the agent directly. An open channel gives a `*`. */
function directSenders(config: Fields): string[] {
  const senders = Object.entries(fieldsOf(config.channels)).flatMap(([channel, section]) => {
    const accounts = [section, ...Object.values(fieldsOf(fieldsOf(section).accounts))].map(fieldsOf);
    const lists = accounts.map(({ dmPolicy, allowFrom, dm }) =>
      dmPolicy === 'open' ? '*' : (allowFrom ?? fieldsOf(dm).allowFrom ?? []),
    );
    const ids = fieldsOf(section).enabled === false ? [] : lists.flat().map(String);
    return ids.map((id) => `${channel}:${id.replace(CHANNEL_PREFIX, '')}`);
  });
  return [...new Set(senders)];
}

/**
 * The `commands.ownerAllowFrom` for a config that has none. OpenClaw shows every admitted sender the main session and
 * the owner's files, and we show them only to the owner, who would otherwise find an agent that has forgotten them.
 */
function ownersFor(config: Fields, report: ImportReport): string[] | undefined {
  if (fieldsOf(config.commands).ownerAllowFrom !== undefined || config.channels === undefined) return undefined;
  const [only = '*', ...others] = directSenders(config);
  if (others.length === 0 && /^\w+:[\w+-]+$/.test(only)) {
    report.notes.push(
      `${only} is the only sender that the config admits, so commands.ownerAllowFrom makes them the owner.`,
    );
    return [only];
  }
  report.notes.push(
    'Add yourself to commands.ownerAllowFrom, as in ["telegram:111222333"]. Until then you are a stranger on the channels, without MEMORY.md, USER.md or, unless dmScope is "main", the main session.',
  );
  return undefined;
}
