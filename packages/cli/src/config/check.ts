import { alternativesOf, type Mount, type Shape, shapeOf, shapesUnder } from '@threadkeep/kernel';
import { ThreadkeepError } from '@threadkeep/sdk';
import { distance } from 'fastest-levenshtein';
import type { ConfigFile } from './file.js';
import { OFTEN_MISPLACED, OPENCLAW_CHANNEL_KEYS, OPENCLAW_KEYS } from './openclaw-keys.js';

/** The known name that `name` is probably a misspelling of. */
export function likelyMeant(name: string, known: readonly string[]): string | undefined {
  const plain = (text: string): string => text.toLowerCase().replace(/[-_]/g, '');
  const ranked = known
    .map((candidate) => ({ candidate, edits: distance(plain(name), plain(candidate)) }))
    .sort((a, b) => a.edits - b.edits);
  return ranked.find(({ edits }) => edits <= (name.length < 5 ? 1 : 2))?.candidate;
}

/**
 * Refuses a config with a misspelt key, or with an unset variable in a key that is read. Other unknown
 * keys are taken for OpenClaw's. Returns warnings.
 */
export function checkConfig(file: ConfigFile, mounts: readonly Mount[]): string[] {
  const problems: string[] = [];
  const warnings: string[] = [];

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
      else if (meant) problems.push(`${name} is not a setting; rename it to "${meant}"`);
      else if (theirs || (known.length > 0 && /^plugins\.entries\..*\.config$/.test(section)))
        warnings.push(`${name} in ${file.path} is not a setting, and is ignored.`);
    }
  };
  const shapes = mounts.map((mount) => shapeOf(mount, file.config));
  visit(file.config, [], shapes);

  for (const { name, path } of file.unset) {
    if (path.reduce(shapesUnder, shapes).length > 0)
      problems.push(`${path.join('.')} needs the environment variable ${name}; set it`);
  }
  if (problems.length > 0)
    throw new ThreadkeepError(
      'CONFIG_INVALID',
      `Invalid config in ${file.path}: ${file.asWritten(problems.join('; '))}.`,
    );
  return warnings;
}
