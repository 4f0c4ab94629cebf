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

/** Fails with `CONFIG_INVALID` if the config has a key that restricts, and none of the plugins reads it. */
export function checkRestrictions(plugins: readonly Plugin[], config: Config): void {
  const problems: string[] = [];
  for (const { path, value } of keysIn(config, [])) {
    const name = path.join('.');
    const rule = RESTRICTING_KEYS.find((each) => each.path.test(name));
    if (!rule || rule.isMoot?.(config, path)) continue;
    const isHarmless = [undefined, null, {}, ...(rule.harmless ?? [])].some((each) => isDeepStrictEqual(each, value));
    if (!isHarmless && !isRead(path, plugins, config))
      problems.push(`${name} is a restriction that no loaded plugin enforces: ${rule.fix}`);
  }
  if (problems.length > 0) throw new ThreadkeepError('CONFIG_INVALID', `Invalid config: ${problems.join('; ')}.`);
}
