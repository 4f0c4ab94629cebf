import { type Restrictions, z } from '@threadkeep/sdk';
import { GROUP_NAMES } from './groups.js';

const ADD_TOOL_POLICY = 'add the "tool-policy" plugin (`toolPolicy`), or do not turn it off';

/** A misspelt group in `deny` would deny nothing. */
const entry = z
  .string()
  .trim()
  .toLowerCase()
  .refine((name) => !name.startsWith('group:') || GROUP_NAMES.includes(name), {
    error: `There is no such group; name the tools, or use one of ${GROUP_NAMES.join(', ')}`,
  });

const rules = z.object({
  profile: z
    .enum(['minimal', 'messaging', 'coding', 'full'])
    .optional()
    .describe('The tools to start from; `full` by default. An agent’s profile replaces the general one.'),
  allow: z.array(entry).optional().describe('Only these tools, groups or plugins; `*` matches anything.'),
  alsoAllow: z.array(entry).optional().describe('Added to the profile and to `allow`.'),
  deny: z.array(entry).default([]).describe('Never these, whatever allows them.'),
});

const search = z
  .object({
    enabled: z.boolean().optional().describe('`false` takes the recall tools away.'),
    sources: z.array(z.string()).optional().describe('So does a list without `sessions`.'),
    experimental: z.object({ sessionMemory: z.boolean().optional().describe('So does `false`.') }).optional(),
  })
  .optional();
const memory = z.object({ search }).optional();

export const config = {
  tools: rules,
  memory,
  'agents.defaults.memorySearch': search,
  'plugins.slots.memory': z.string().optional().describe('`none` takes the recall tools away from every agent.'),
  'agents.list': z
    .array(z.object({ id: z.string(), tools: rules.optional(), memory, memorySearch: search }))
    .default([]),
};

export type Rules = z.output<typeof rules>;

export const restrictions: Restrictions = {
  enforced: [
    { path: /^(agents\.list\.\d+\.)?tools\.profile$/, harmless: ['full'], fix: ADD_TOOL_POLICY },
    { path: /^(agents\.list\.\d+\.)?tools\.allow$/, harmless: [['*']], fix: ADD_TOOL_POLICY },
    { path: /^(agents\.list\.\d+\.)?tools\.deny$/, harmless: [[]], fix: ADD_TOOL_POLICY },
  ],
};
