import type { Config, Mount } from '@threadkeep/kernel';
import { z } from '@threadkeep/sdk';
import { memoized, valueAt } from '@threadkeep/util';

/** The parts of a JSON Schema that say which keys exist. */
export interface Shape {
  type?: string | string[];
  properties?: Record<string, Shape>;
  additionalProperties?: Shape | boolean;
  items?: Shape;
  anyOf?: Shape[];
  oneOf?: Shape[];
  allOf?: Shape[];
}

const describe = memoized(
  (schema: z.ZodType) => z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' }) as Shape,
);

/** The keys that a mount reads, from the top of the config. */
export function shapeOf({ path, schema }: Mount, config: Config): Shape {
  // Converting schemas slows the start, and a section that is absent has nothing to check.
  const shape = valueAt(config, path) === undefined ? {} : describe(schema);
  return path.reduceRight<Shape>((inner, key) => ({ type: 'object', properties: { [key]: inner } }), shape);
}

/** A shape, and each one that it is a union or an intersection of. */
export const alternativesOf = (shape: Shape): Shape[] => [
  shape,
  ...[...(shape.anyOf ?? []), ...(shape.oneOf ?? []), ...(shape.allOf ?? [])].flatMap(alternativesOf),
];

/** What the shapes together read under `key`. Empty if none reads it. */
export function shapesUnder(shapes: Shape[], key: string): Shape[] {
  return shapes.flatMap(alternativesOf).flatMap(({ properties = {}, additionalProperties, items }) => {
    const child = Object.hasOwn(properties, key) ? properties[key] : (items ?? additionalProperties);
    return typeof child === 'object' ? [child] : [];
  });
}
