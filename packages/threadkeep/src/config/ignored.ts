import type { Config, Mount } from '@threadkeep/kernel';
import { alternativesOf, type Shape, shapeOf, shapesUnder } from './config-shape.js';

/** Sections whose schema lets OpenClaw's other keys through, and whose plugin does nothing with them. */
const LENIENT = /^(agents\.defaults\.models|models\.providers)\./;

const isSection = (value: unknown): value is object => typeof value === 'object' && value !== null;

/** A schema such as `z.unknown()` hands its plugin the whole value. */
function takesAnything(shape: Shape): boolean {
  const { type, anyOf, oneOf, allOf, properties, additionalProperties, items } = shape;
  const isBare = !anyOf && !oneOf && !allOf && !properties && !additionalProperties && !items;
  return isBare && [undefined, 'object', 'array'].includes(type as string | undefined);
}

function leavesOf(value: unknown, name: string): string[] {
  const entries = isSection(value) && !Array.isArray(value) ? Object.entries(value) : [];
  return entries.length > 0 ? entries.flatMap(([key, item]) => leavesOf(item, `${name}.${key}`)) : [name];
}

/** The keys that no mount reads, grouped by the unread section that they are in. */
export function ignoredKeys(config: Config, mounts: readonly Mount[]): string[][] {
  function visit(section: object, path: string[], shapes: Shape[]): string[][] {
    return Object.entries(section).flatMap(([key, value]: [string, unknown]) => {
      const name = [...path, key].join('.');
      const inner = shapesUnder(shapes, key);
      const isOpaque = inner.flatMap(alternativesOf).some(takesAnything);
      if (inner.length === 0 || (isOpaque && LENIENT.test(name))) return [leavesOf(value, name)];
      return isSection(value) && !isOpaque ? visit(value, [...path, key], inner) : [];
    });
  }
  // The file's schema is for editors.
  const { $schema: _schema, ...settings } = config;
  const shapes = mounts.map((mount) => shapeOf(mount, config));
  return visit(settings, [], shapes);
}
