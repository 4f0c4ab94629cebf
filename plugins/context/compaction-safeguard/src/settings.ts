import { z } from '@threadkeep/sdk';

export const settingsSchema = z.object({
  mode: z
    .enum(['default', 'safeguard'])
    .default('safeguard')
    .describe('`default` asks for one plain summary, with no quality guard and nothing appended.'),
  provider: z.string().optional(),
  identifierPolicy: z
    .enum(['strict', 'custom', 'off'])
    .default('strict')
    .describe('`strict` asks for identifiers, checks them and appends the ledger.'),
  identifierInstructions: z
    .string()
    .optional()
    .describe('What the summariser is told about identifiers under `custom`.'),
  recentTurnsPreserve: z
    .int()
    .min(0)
    .max(12)
    .default(3)
    .describe('The last summarised turns that are also quoted after the summary.'),
  qualityGuard: z
    .object({
      enabled: z.boolean().default(true).describe('Check the built-in summariser’s output.'),
      maxRetries: z
        .int()
        .min(0)
        .max(3)
        .default(1)
        .describe('How often a summary that fails the check is asked for again.'),
    })
    .prefault({}),
});

export type Settings = z.output<typeof settingsSchema>;

/** OpenClaw's headings, so that providers written for it fit, each with what goes under it. */
export const HEADINGS = {
  Decisions: 'the goal, what was settled and why, and what is done',
  'Open TODOs': 'work that remains',
  'Constraints/Rules': "the user's rules and preferences, in their own words",
  'Pending user asks': "requests not yet met, and always the user's latest request",
  'Exact identifiers': 'names and numbers that will be needed again',
};

const STRICT =
  'Copy ids, paths, URLs, dates, versions and amounts character for character; never shorten or guess one. Leave out passwords and keys.';

/** What every provider is told, the built-in one included. */
export function instructionsFor({ identifierPolicy, identifierInstructions }: Settings): string {
  const identifiers = { strict: STRICT, custom: identifierInstructions, off: undefined }[identifierPolicy];
  return [
    "Use these Markdown headings, in this order and in English. Write the text under them in the conversation's language.",
    ...Object.entries(HEADINGS).map(([heading, contents]) => `## ${heading}\n(${contents})`),
    identifiers,
  ]
    .filter(Boolean)
    .join('\n');
}
