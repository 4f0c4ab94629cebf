/** A JSON object whose fields are not yet checked. */
export type JsonObject = Record<string, unknown>;

/** Whether a value is a JSON object, and not a list or null. */
export const isObject = (value: unknown): value is JsonObject =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** Whether it is an object of no class. */
export function isPlainObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && [Object.prototype, null].includes(Object.getPrototypeOf(value));
}

/** Undefined when `text` is not JSON. */
export function parseJson(text: string, parse: (text: string) => unknown = JSON.parse): unknown {
  try {
    return parse(text);
  } catch {
    return undefined;
  }
}

/** Undefined for invalid JSON, and for any value that is no object. */
export function parseObject(text: string): JsonObject | undefined {
  const value = parseJson(text);
  return isObject(value) ? value : undefined;
}

/** Lays each object over those before it, at every depth. `undefined` overrides nothing. */
export function mergeJson(...layers: JsonObject[]): JsonObject {
  const merged = new Map<string, unknown>();
  for (const [key, value] of layers.flatMap((layer) => Object.entries(layer))) {
    const under = merged.get(key);
    if (value !== undefined) merged.set(key, isObject(value) ? mergeJson(isObject(under) ? under : {}, value) : value);
  }
  return Object.fromEntries(merged);
}

/** A value's fields; none if it is not an object. */
export const fieldsOf = (value: unknown): JsonObject => (isObject(value) ? value : {});
export const listIn = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

export const objectsIn = (value: unknown): JsonObject[] => listIn(value).filter(isObject);

/** What lies at the end of a path of keys, if anything. */
export const valueAt = (root: unknown, path: readonly string[]): unknown =>
  path.reduce<unknown>((section, key) => Reflect.get(Object(section) as object, key), root);

/** A copy of nested lists and plain objects, with what `change` makes of every other value. Strings are shared. */
export function mapLeaves(value: unknown, change: (leaf: unknown) => unknown = (leaf) => leaf): unknown {
  if (Array.isArray(value)) return value.map((each) => mapLeaves(each, change));
  const isPlain = isObject(value) && !ArrayBuffer.isView(value) && !('toJSON' in value);
  if (!isPlain) return change(value);
  return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, mapLeaves(each, change)]));
}

/** Every value in nested lists and objects that is neither. */
export const leavesOf = (value: unknown): unknown[] =>
  typeof value === 'object' && value !== null ? Object.values(value).flatMap(leavesOf) : [value];

/** About the memory that a value takes, counting a character as a byte. */
export function sizeOf(value: unknown): number {
  if (typeof value === 'string' || value instanceof Uint8Array) return value.length;
  if (typeof value !== 'object' || value === null) return 8;
  return Object.values(value).reduce((sum: number, field) => sum + sizeOf(field), 0);
}

export const mapValues = <From, To>(fields: Record<string, From>, change: (value: From) => To): Record<string, To> =>
  Object.fromEntries(Object.entries(fields).map(([key, value]) => [key, change(value)]));

export const stringOf = (value: unknown): string => (typeof value === 'string' ? value : '');
