import type { Mount } from '@threadkeep/kernel';
import { ThreadkeepError } from '@threadkeep/sdk';
import { distance } from 'fastest-levenshtein';
import { alternativesOf, type Shape, shapeOf, shapesUnder } from './config-shape.js';
import type { ConfigFile } from './file.js';
import { SERVICE_SECTIONS, type Tolerate } from './lacking.js';
import { OFTEN_MISPLACED, OPENCLAW_CHANNEL_KEYS, OPENCLAW_KEYS } from './openclaw-keys.js';

/** The known name that `name` is probably a misspelling of. */
export function likelyMeant(name: string, known: readonly string[]): string | undefined {
  const plain = (text: string): string => text.toLowerCase().replace(/[-_]/g, '');
  const ranked = known
    .map((candidate) => ({ candidate, edits: distance(plain(name), plain(candidate)) }))
    .sort((a, b) => a.edits - b.edits);
  return ranked.find(({ edits }) => edits <= (name.length < 5 ? 1 : 2))?.candidate;
}

/** The unset variables in keys that the mounts read. */
export function unsetUnder(file: ConfigFile, mounts: readonly Mount[]): ConfigFile['unset'] {
  if (file.unset.length === 0) return [];
  const shapes = mounts.map((mount) => shapeOf(mount, file.config));
  return file.unset.filter(({ path }) => path.reduce(shapesUnder, shapes).length > 0);
}

/** How a command that only reads checks the config. */
interface Lenience {
  tolerate: Tolerate;
  /** What the storage reads. Without it, the wrong sessions would be shown. */
  needed: readonly Mount[];
}

/**
 * Refuses a config with a misspelt key, or with an unset variable in a key that is read. Other unknown
 * keys are taken for OpenClaw's. Returns warnings.
 */
export function checkConfig(file: ConfigFile, mounts: readonly Mount[], lenience?: Lenience): string[] {
  const problems: string[] = [];
  const warnings: string[] = [];
  const note = (problem: string, isTolerable: boolean): void => {
    if (lenience && isTolerable) lenience.tolerate(`In ${file.path}, ${problem}.`);
    else problems.push(problem);
  };

  const visit = (value: unknown, path: string[], shapes: Shape[]): void => {
    if (typeof value !== 'object' || !value) return;
    const section = path.join('.');
    const known = shapes.flatMap(alternativesOf).flatMap((shape) => Object.keys(shape.properties ?? {}));
    // An account takes its channel's keys.
    const theirs = OPENCLAW_KEYS[section.replace(/^(channels\.\w+)\.accounts\.[^.]+$/, '$1')]?.split(' ');
    for (const [key, item] of Object.entries(value)) {
      const name = [...path, key].join('.');
      const inner = shapesUnder(shapes, key);
      if (inner.length > 0) visit(item, [...path, key], inner);
      if (inner.length > 0 || item === undefined || theirs?.includes(key)) continue;
      if (path[0] === 'channels' && OPENCLAW_CHANNEL_KEYS.includes(key)) continue;
      const meant = likelyMeant(key, known);
      if (OFTEN_MISPLACED.includes(key) && ['', 'agents'].includes(section))
        problems.push(`${name} belongs at agents.defaults.${key}`);
      else if (meant)
        note(`${name} is not a setting; rename it to "${meant}"`, SERVICE_SECTIONS.includes(path[0] ?? ''));
      else if (theirs || (known.length > 0 && /^plugins\.entries\..*\.config$/.test(section)))
        warnings.push(`${name} in ${file.path} is not a setting, and is ignored.`);
    }
  };
  const shapes = mounts.map((mount) => shapeOf(mount, file.config));
  visit(file.config, [], shapes);

  const needed = unsetUnder(file, lenience?.needed ?? []);
  for (const unset of unsetUnder(file, mounts))
    note(`${unset.path.join('.')} needs the environment variable ${unset.name}; set it`, !needed.includes(unset));
  if (problems.length > 0)
    throw new ThreadkeepError(
      'CONFIG_INVALID',
      `Invalid config in ${file.path}: ${file.asWritten(problems.join('; '))}.`,
    );
  return warnings;
}
