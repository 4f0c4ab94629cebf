// Refuses a config that restricts something, if no running plugin would enforce that.
import { isDeepStrictEqual } from 'node:util';
import { type Config, mountsOf } from '@threadkeep/kernel';
import type { Plugin, RestrictingKeys } from '@threadkeep/sdk';
import { valueAt } from '@threadkeep/util';
import { defaultPlugins, optionalPlugins } from '../plugins.js';
import { shapeOf, shapesUnder } from './config-shape.js';
import { invalidConfig } from './file.js';
import { GUARDED_SECTIONS, UNSUPPORTED_KEYS } from './shared-restrictions.js';

/** What is known beyond the list of plugins that run. */
interface Surroundings {
  /** Known only once the plugins are set up. Until then, a channel counts if a plugin has its name. */
  channels?: readonly string[];
  /** The program's plugins, with those that the config turns off. */
  listed?: readonly Plugin[];
}

/** A program's config may hold objects of its own, which can refer to themselves. No restricting key is deeper. */
const MAX_DEPTH = 10;

function* keysIn(section: unknown, above: readonly string[]): Generator<{ path: string[]; value: unknown }> {
  const isPluginsOptions = above[0] === 'plugins' && above[3] === 'config';
  if (typeof section !== 'object' || !section || above.length >= MAX_DEPTH || isPluginsOptions) return;
  for (const [key, value] of Object.entries(section)) {
    yield { path: [...above, key], value };
    yield* keysIn(value, [...above, key]);
  }
}

function isRead(path: readonly string[], plugins: readonly Plugin[], config: Config): boolean {
  const mounts = plugins.flatMap(mountsOf).filter((mount) => mount.path[0] === path[0]);
  const shapes = mounts.map((mount) => shapeOf(mount, config));
  return path.reduce(shapesUnder, shapes).length > 0;
}

const UNKNOWN_KEY: Omit<RestrictingKeys, 'path'> = {
  isMoot: (at, path) =>
    path.some((_key, depth) => {
      const section = path.slice(0, depth);
      return at(...section, 'enabled') === false || at(...section, 'disabled') === true;
    }),
  fix: 'Threadkeep does not know it, and this section controls access; correct its name, or remove it',
};

/** Whether the key is in a guarded section, and not among those that are safe to ignore there. */
function isGuarded(path: readonly string[], sections: readonly [pattern: string, safe: string][]): boolean {
  const isOfAccount = path[0] === 'channels' && path[2] === 'accounts' && path.length > 4;
  const section = (isOfAccount ? path.toSpliced(2, 2) : path).slice(0, -1);
  return sections.some(([pattern, safe]) => {
    const parts = pattern.split('.');
    const isMatch =
      parts.length === section.length && parts.every((part, index) => ['*', section[index]].includes(part));
    return isMatch && !safe.split(' ').includes(path.at(-1) ?? '');
  });
}

/** The plugin or channel that a key is about, if its path names one. */
function subjectOf(config: Config, [section, second = '', third]: readonly string[]): unknown {
  if (section === 'bindings') return valueAt(config, [section, second, 'match', 'channel']);
  if (section === 'plugins') return second === 'entries' ? third : undefined;
  if (section !== 'channels' || second === 'defaults') return undefined;
  return second === 'modelByChannel' ? third : second;
}

function* unenforced(
  plugins: readonly Plugin[],
  config: Config,
  { channels = [], listed = [] }: Surroundings = {},
): Generator<{ path: string[]; fix: string }> {
  const at = (...path: string[]): unknown => valueAt(config, path);
  const names = ['*', ...plugins.map(({ name }) => name), ...channels].map((name) => name.toLowerCase());
  const isAbsent = (name: unknown): boolean => typeof name === 'string' && !names.includes(name.trim().toLowerCase());
  const isAboutNothing = (path: readonly string[]): boolean => {
    const subject = subjectOf(config, path);
    const isOwnSection = path[0] === 'channels' && path[1] === subject;
    return isAbsent(subject) || (isOwnSection && at('channels', String(subject), 'enabled') === false);
  };

  // Every bundled plugin's declarations count, so that leaving one out or replacing it turns no check off.
  const declaring = [...new Set([...plugins, ...listed, ...defaultPlugins, ...optionalPlugins])];
  const rules = [...UNSUPPORTED_KEYS];
  const sections = Object.entries(GUARDED_SECTIONS);
  for (const { name, restrictions: { enforced = [], unsupported = [], guardedSections = {} } = {} } of declaring) {
    rules.push(...enforced);
    if (isAbsent(name)) continue;
    rules.push(...unsupported);
    sections.push(...Object.entries(guardedSections));
  }

  const miscased = rules.map((rule) => ({
    ...rule,
    path: new RegExp(rule.path, 'i'),
    fix: 'correct the case of its name',
  }));
  rules.push(...miscased);
  // What such a plugin restricts goes on without it, so an unknown key in its sections matters even while it is off.
  const enforcers = declaring.filter(({ restrictions }) => restrictions?.enforced?.length);

  for (const { path, value } of keysIn(config, [])) {
    const name = path.join('.');
    const known = rules.find((each) => each.path.test(name));
    const readers = known ? plugins : [...plugins, ...enforcers];
    const rule = known ?? (isGuarded(path, sections) ? UNKNOWN_KEY : undefined);
    if (!rule || rule.isMoot?.(at, path) || (known && isAboutNothing(path))) continue;
    const isHarmless = [undefined, null, '', {}, ...(rule.harmless ?? [])].some((each) =>
      isDeepStrictEqual(each, value),
    );
    if (isHarmless || isRead(path, readers, config)) continue;
    // Without the plugin that reads a section, there is nothing for an unknown key in it to restrict.
    if (known || isRead(path.slice(0, -1), readers, config)) yield { path, fix: rule.fix };
  }
}

/** A copy of a config file's content that the plugins can start with. Only for a kernel that will run no turn. */
export function withoutUnenforced(plugins: readonly Plugin[], config: Config): Config {
  const copy = structuredClone(config);
  for (;;) {
    const [first] = unenforced(plugins, copy);
    if (!first) return copy;
    const section = valueAt(copy, first.path.slice(0, -1)) as object;
    Reflect.deleteProperty(section, first.path.at(-1) ?? '');
  }
}

/** Fails with `CONFIG_INVALID` if the config has a key that restricts something that runs, and none of the plugins reads it. */
export function checkRestrictions(plugins: readonly Plugin[], config: Config, surroundings?: Surroundings): void {
  const problems = [...unenforced(plugins, config, surroundings)].map(
    ({ path, fix }) => `${path.join('.')} is a restriction that no loaded plugin enforces: ${fix}`,
  );
  if (problems.length > 0) throw invalidConfig(problems.join('; '));
}
