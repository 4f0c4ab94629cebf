// One tool in each schema library. A test compiles this file strictly, and then runs the tools.
import { defineTool, type Tool, z } from '@threadkeep/sdk';
import { toStandardJsonSchema } from '@valibot/to-json-schema';
import { type } from 'arktype';
import * as v from 'valibot';
import { z as z3 } from 'zod3';
import { z as z41 } from 'zod41';

const about = { name: 'forecast', description: 'The weather.' };
/** It compiles only if the arguments have the schema's output type, and not `any`. */
const forecast = <Days extends number>(city: string, days: Days & (0 extends 1 & Days ? never : unknown)) => ({
  city,
  days,
});

export const TOOLS: Record<string, Tool> = {
  'our zod': defineTool({
    ...about,
    parameters: z.object({ city: z.string().min(2).describe('Where'), days: z.number().default(3) }),
    run: ({ city, days }) => forecast(city, days),
  }),
  'zod 3': defineTool({
    ...about,
    parameters: z3.object({ city: z3.string().min(2).describe('Where'), days: z3.number().default(3) }),
    run: ({ city, days }) => forecast(city, days),
  }),
  'zod 3 with an asynchronous check': defineTool({
    ...about,
    parameters: z3
      .object({ city: z3.string().min(2).describe('Where'), days: z3.number().default(3) })
      .refine(async () => true),
    run: async ({ city, days }) => forecast(city, days),
  }),
  'zod 4.1': defineTool({
    ...about,
    parameters: z41.object({ city: z41.string().min(2).describe('Where'), days: z41.number().default(3) }),
    run: ({ city, days }) => forecast(city, days),
  }),
  valibot: defineTool({
    ...about,
    parameters: toStandardJsonSchema(
      v.object({ city: v.pipe(v.string(), v.minLength(2), v.description('Where')), days: v.optional(v.number(), 3) }),
    ),
    run: ({ city, days }) => forecast(city, days),
  }),
  arktype: defineTool({
    ...about,
    parameters: type({ city: type('string >= 2').describe('Where'), days: 'number = 3' }),
    run: ({ city, days }) => forecast(city, days),
  }),
};
