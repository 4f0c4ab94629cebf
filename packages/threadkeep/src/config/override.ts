import type { Config } from '@threadkeep/kernel';
import { valueAt } from '@threadkeep/util';

/** Values by dotted path. `undefined` leaves the config alone, and `null` removes the key. */
export type Overrides = Record<string, unknown>;

function withValue(section: unknown, [key, ...rest]: string[], value: unknown): unknown {
  if (key === undefined) return value ?? undefined;
  // A section of the wrong type stays as it is, for the schemas to report.
  if (section !== undefined && (typeof section !== 'object' || !section || Array.isArray(section))) return section;
  return { ...section, [key]: withValue((section as Config | undefined)?.[key], rest, value) };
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
