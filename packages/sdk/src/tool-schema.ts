import { z } from 'zod';
import { zodToJsonSchema } from 'zod-to-json-schema';
import { messageOf, ThreadkeepError } from './errors.js';
import type { StandardSchema } from './tools.js';

type JsonSchema = Record<string, unknown>;

/** An older zod 4 keeps descriptions in a registry of its own copy, which only its schemas can read. */
const OWN_METADATA = {
  get: (schema: z.ZodType): unknown => (schema as Partial<z.ZodType>).meta?.() ?? z.globalRegistry.get(schema),
} as unknown as typeof z.globalRegistry;

function derive(schema: StandardSchema): JsonSchema {
  const { vendor, jsonSchema } = schema['~standard'];
  if (jsonSchema) return jsonSchema.input({ target: 'draft-2020-12' });
  if ('_zod' in schema) return z.toJSONSchema(schema as z.ZodType, { io: 'input', metadata: OWN_METADATA });
  if (vendor === 'zod') {
    const version3 = schema as Parameters<typeof zodToJsonSchema>[0];
    // A schema that is used twice is written out twice, since providers follow few kinds of reference.
    return zodToJsonSchema(version3, { $refStrategy: 'none', pipeStrategy: 'input' });
  }
  const advice = vendor === 'valibot' ? '; wrap it in toStandardJsonSchema from @valibot/to-json-schema' : '';
  throw new Error(`this ${vendor} schema cannot describe itself${advice}`);
}

/** The JSON Schema of a tool's arguments: the one given, or else what its schema accepts. */
export function describeArguments(name: string, schema: StandardSchema | undefined, given?: JsonSchema): JsonSchema {
  const invalid = (problem: string): Error => new ThreadkeepError('INVALID_TOOL', `Tool "${name}": ${problem}`);
  if (typeof schema?.['~standard']?.validate !== 'function') {
    throw invalid(
      '`parameters` must be a Standard Schema, such as one of zod 3.24 or later, valibot or arktype. A tool with a plain JSON Schema goes to registerTool without defineTool.',
    );
  }
  let described: JsonSchema;
  try {
    described = given ?? derive(schema);
  } catch (error) {
    const reason = messageOf(error).replace(/\.$/, '');
    throw invalid(`no JSON Schema can be made of \`parameters\`: ${reason}. You can give one as \`jsonSchema\`.`);
  }
  const { $schema: _dialect, ...parameters } = described;
  if (parameters.type !== 'object')
    throw invalid('`parameters` must describe one object, with a field for each argument.');
  return parameters;
}
