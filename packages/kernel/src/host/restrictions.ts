import { isDeepStrictEqual } from 'node:util';
import { type Plugin, ThreadkeepError } from '@threadkeep/sdk';
import { type Config, mountsOf } from './config.js';
import { shapeOf, shapesUnder } from './config-shape.js';
import { GUARDED_SECTIONS } from './guarded-sections.js';
import { at, RESTRICTING_KEYS, type RestrictingKeys, subjectOf } from './restricting-keys.js';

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
  isMoot: (config, path) =>
    path.some((_key, depth) => {
      const section = path.slice(0, depth);
      return at(config, ...section, 'enabled') === false || at(config, ...section, 'disabled') === true;
    }),
  fix: 'Threadkeep does not know it, and this section controls access; correct its name, or remove it',
};

/** Whether the key is in a guarded section, and not among those that are safe to ignore there. */
function isGuarded(path: readonly string[]): boolean {
  const isOfAccount = path[0] === 'channels' && path[2] === 'accounts' && path.length > 4;
  const section = (isOfAccount ? path.toSpliced(2, 2) : path).slice(0, -1);
  return Object.entries(GUARDED_SECTIONS).some(([pattern, safe]) => {
    const parts = pattern.split('.');
    const isMatch =
      parts.length === section.length && parts.every((part, index) => ['*', section[index]].includes(part));
    return isMatch && !safe.split(' ').includes(path.at(-1) ?? '');
  });
}

function* unenforced(
  plugins: readonly Plugin[],
  config: Config,
  channels: readonly string[] = [],
): Generator<{ path: string[]; fix: string }> {
  const names = ['*', ...plugins.map(({ name }) => name), ...channels].map((name) => name.toLowerCase());
  const isAbsent = (name: unknown): boolean => typeof name === 'string' && !names.includes(name.trim().toLowerCase());
  for (const { path, value } of keysIn(config, [])) {
    const name = path.join('.');
    const known = RESTRICTING_KEYS.find((each) => each.path.test(name));
    const rule = known ?? (isGuarded(path) ? UNKNOWN_KEY : undefined);
    if (!rule || rule.isMoot?.(config, path)) continue;
    if (known && [known.plugin, subjectOf(config, path)].some(isAbsent)) continue;
    const isHarmless = [undefined, null, '', {}, ...(rule.harmless ?? [])].some((each) =>
      isDeepStrictEqual(each, value),
    );
    if (isHarmless || isRead(path, plugins, config)) continue;
    // Without the plugin that reads a section, there is nothing for an unknown key in it to restrict.
    if (known || isRead(path.slice(0, -1), plugins, config)) yield { path, fix: rule.fix };
  }
}

/** A copy of a config file's content that the plugins can start with. Only for a kernel that will run no turn. */
export function withoutUnenforced(plugins: readonly Plugin[], config: Config): Config {
  const copy = structuredClone(config);
  for (;;) {
    const [first] = unenforced(plugins, copy);
    if (!first) return copy;
    const section = first.path.slice(0, -1).reduce<object>((above, key) => Reflect.get(above, key) as object, copy);
    Reflect.deleteProperty(section, first.path.at(-1) ?? '');
  }
}

/**
 * Fails with `CONFIG_INVALID` if the config has a key that restricts something that runs, and none of the plugins reads it.
 * @param channels Known only once the plugins are set up. Until then, a channel counts if a plugin has its name.
 */
export function checkRestrictions(plugins: readonly Plugin[], config: Config, channels: readonly string[] = []): void {
  const problems = [...unenforced(plugins, config, channels)].map(
    ({ path, fix }) => `${path.join('.')} is a restriction that no loaded plugin enforces: ${fix}`,
  );
  if (problems.length > 0) throw new ThreadkeepError('CONFIG_INVALID', `Invalid config: ${problems.join('; ')}.`);
}
