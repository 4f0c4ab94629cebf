type JsonObject = Record<string, unknown>;

/** Whether a value is a JSON object, and not a list or null. */
export const isObject = (value: unknown): value is JsonObject =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** Parses a JSON object. Undefined for invalid JSON and for any other kind of value. */
export function parseObject(text: string): JsonObject | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return isObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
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
