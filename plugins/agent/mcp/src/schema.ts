// A provider refuses the whole request for one schema that it dislikes, so each is cut down to what all of them take.
// The server still checks the arguments against its own.
import { fieldsOf, isObject, type JsonObject, listIn, mapValues, valueAt } from '@threadkeep/util';
import { claim } from './names.js';

type Schema = JsonObject;

const MAX_NODES = 2000;
const MAX_DEPTH = 24;
const MAX_CHARS = 60_000;
const MAX_ARGUMENT_CHARS = 64;
const TYPES: unknown[] = ['object', 'array', 'string', 'number', 'integer', 'boolean', 'null'];
const BOUNDS = ['minimum', 'maximum', 'minLength', 'maxLength', 'minItems', 'maxItems'];
/** Each provider takes other values for these, so the model reads them in the description. */
const TOLD_IN_WORDS = ['format', 'pattern', 'default', 'exclusiveMinimum', 'exclusiveMaximum', 'multipleOf'];

/** The schema that has the properties of all parts, and requires what any of them does. */
function merge(parts: readonly Schema[]): Schema {
  const merged = Object.assign({}, ...parts) as Schema;
  if (merged.properties) merged.properties = Object.assign({}, ...parts.map(({ properties }) => properties));
  if (merged.required) merged.required = [...new Set(parts.flatMap(({ required }) => listIn(required)))];
  return merged;
}

/** Rewrites one tool's schema with a few keywords, and without references. */
class Simplifier {
  #nodes = 0;

  constructor(private readonly root: unknown) {}

  /** @param above The schemas that this one is inside of. A reference to one of them ends there. */
  simplify(given: unknown, above: readonly unknown[] = []): Schema {
    if (++this.#nodes > MAX_NODES) throw new Error('its schema is too large');
    if (!isObject(given)) return {};
    if (above.includes(given) || above.length > MAX_DEPTH) return given.type === 'object' ? { type: 'object' } : {};
    const inner = (schema: unknown): Schema => this.simplify(schema, [...above, given]);
    const referred = typeof given.$ref === 'string' ? [this.#resolve(given.$ref)] : [];
    const schema = merge([...[...referred, ...listIn(given.allOf)].map(inner), ownKeywords(given, inner)]);

    const required = listIn(given.required).concat(listIn(schema.required));
    const known = required.filter((name) => Object.hasOwn(fieldsOf(schema.properties), String(name)));
    if (known.length > 0) schema.required = [...new Set(known.map(String))];
    if ([schema.type].flat().includes('array')) schema.items ??= {};
    return schema;
  }

  #resolve(reference: string): unknown {
    const [document, ...steps] = reference.split('/');
    if (document !== '#') return undefined;
    const keys = steps.map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
    return valueAt(this.root, keys);
  }
}

function ownKeywords(given: Schema, inner: (schema: unknown) => Schema): Schema {
  const schema: Schema = {};
  const types = [...new Set([given.type].flat())].filter((type) => TYPES.includes(type));
  if (types.length > 0) schema.type = types.length === 1 ? types[0] : types;
  for (const bound of BOUNDS) if (typeof given[bound] === 'number') schema[bound] = given[bound];

  const told = TOLD_IN_WORDS.filter((keyword) => (given[keyword] ?? null) !== null);
  const notes = told.map((keyword) => `(${keyword}: ${JSON.stringify(given[keyword])})`);
  const choices = 'const' in given ? [given.const] : listIn(given.enum);
  if (choices.length > 0) {
    // Gemini takes only strings as choices.
    const areStrings =
      choices.every((choice) => typeof choice === 'string') && types.every((type) => type === 'string');
    if (areStrings) Object.assign(schema, { type: 'string', enum: choices });
    else notes.push(`(one of: ${JSON.stringify(choices)})`);
  }
  const description = [typeof given.description === 'string' ? given.description : '', ...notes].join(' ').trim();
  if (description) schema.description = description;

  if (isObject(given.properties)) {
    schema.properties = mapValues(given.properties, inner);
    schema.type ??= 'object';
  }
  if (isObject(given.additionalProperties)) schema.additionalProperties = inner(given.additionalProperties);
  const tuple = listIn(given.prefixItems ?? given.items);
  if (tuple.length > 0) schema.items = { anyOf: tuple.map(inner) };
  else if (isObject(given.items)) schema.items = inner(given.items);
  const alternatives = listIn(given.anyOf ?? given.oneOf);
  if (alternatives.length > 0) schema.anyOf = alternatives.map(inner);
  return schema;
}

/** The top of a schema may not be a choice, so it gets the properties of every alternative. */
function topProperties(schema: Schema): Map<string, Schema> {
  const variants = new Map<string, Map<string, unknown>>();
  for (const { properties } of [schema, ...listIn(schema.anyOf).map(fieldsOf)]) {
    for (const [name, property] of Object.entries(fieldsOf(properties)))
      variants.set(name, (variants.get(name) ?? new Map()).set(JSON.stringify(property), property));
  }
  const either = (all: unknown[]): Schema => (all.length === 1 ? fieldsOf(all[0]) : { anyOf: all });
  return new Map([...variants].map(([name, distinct]) => [name, either([...distinct.values()])]));
}

/** What a model is shown of a tool's arguments. */
export interface Arguments {
  parameters: Schema;
  /** Gives a call's arguments the names that the server knows. */
  restore(this: void, args: Record<string, unknown>): Record<string, unknown>;
}

/** Throws if the schema is too large to offer. */
export function portableArguments(inputSchema: unknown): Arguments {
  const schema = new Simplifier(inputSchema).simplify(inputSchema);
  const properties = topProperties(schema);

  // Anthropic refuses names such as `$filter`.
  const isAccepted = (name: string): boolean => /^[\w.-]+$/.test(name) && name.length <= MAX_ARGUMENT_CHARS;
  const taken = new Set([...properties.keys()].filter(isAccepted).map((name) => name.toLowerCase()));
  const refused = [...properties.keys()].filter((name) => !isAccepted(name));
  const renamed = new Map(
    refused.map((name) => [name, claim(name.replace(/[^\w.-]|^$/g, '_'), MAX_ARGUMENT_CHARS, taken)]),
  );
  const originals = new Map([...renamed].map(([name, shown]) => [shown, name]));
  const shown = (name: string): string => renamed.get(name) ?? name;

  const parameters: Schema = {
    type: 'object',
    properties: Object.fromEntries([...properties].map(([name, property]) => [shown(name), property])),
  };
  if (schema.required) parameters.required = listIn(schema.required).map(String).map(shown);
  if (schema.additionalProperties) parameters.additionalProperties = schema.additionalProperties;
  if (JSON.stringify(parameters).length > MAX_CHARS) throw new Error('its schema is too large');
  return {
    parameters,
    restore: (args) =>
      Object.fromEntries(Object.entries(args).map(([name, value]) => [originals.get(name) ?? name, value])),
  };
}
