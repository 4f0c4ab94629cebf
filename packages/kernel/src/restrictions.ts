import { isDeepStrictEqual } from 'node:util';
import { type Plugin, ThreadkeepError } from '@threadkeep/sdk';
import { type Config, mountsOf } from './config.js';
import { shapeOf, shapesUnder } from './config-shape.js';
import { RESTRICTING_KEYS } from './restricting-keys.js';

/** A program's config may hold objects of its own, which can refer to themselves. No restricting key is deeper. */
const MAX_DEPTH = 10;

function* keysIn(section: unknown, above: readonly string[]): Generator<{ path: string[]; value: unknown }> {
  if (typeof section !== 'object' || !section || above.length >= MAX_DEPTH || above[0] === 'plugins') return;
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

function* unenforced(plugins: readonly Plugin[], config: Config): Generator<{ path: string[]; fix: string }> {
  for (const { path, value } of keysIn(config, [])) {
    const name = path.join('.');
    const rule = RESTRICTING_KEYS.find((each) => each.path.test(name));
    if (!rule || rule.isMoot?.(config, path)) continue;
    const isHarmless = [undefined, null, {}, ...(rule.harmless ?? [])].some((each) => isDeepStrictEqual(each, value));
    if (!isHarmless && !isRead(path, plugins, config)) yield { path, fix: rule.fix };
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

/** Fails with `CONFIG_INVALID` if the config has a key that restricts, and none of the plugins reads it. */
export function checkRestrictions(plugins: readonly Plugin[], config: Config): void {
  const problems = [...unenforced(plugins, config)].map(
    ({ path, fix }) => `${path.join('.')} is a restriction that no loaded plugin enforces: ${fix}`,
  );
  if (problems.length > 0) throw new ThreadkeepError('CONFIG_INVALID', `Invalid config: ${problems.join('; ')}.`);
}
