import { type ToolRole, type View, z } from '@threadkeep/sdk';

const ROLES = ['plan', 'instructions', 'answer', 'change', 'output'] as const satisfies ToolRole[];

export const BUDGET_TOKENS = 20_000;

export const options = z.object({
  budgetTokens: z
    .union([z.int().positive(), z.literal('off')])
    .default(BUDGET_TOKENS)
    .describe(
      'Nothing is hidden for cost in a conversation under this size, and about this much stays in view. `"off"` leaves only the summary at the threshold.',
    ),
  restore: z
    .boolean()
    .default(true)
    .describe('Before a turn, quote what has left the context and bears on the message.'),
  toolRoles: z
    .record(z.string(), z.enum(ROLES))
    .default({})
    .describe(
      'By a tool’s name: `plan`, `instructions`, `answer`, `change` or `output`, where its shape does not tell.',
    ),
  // Often enough that a summary seldom takes away calls which the figures have yet to take in.
  figuresEverySteps: z.int().positive().default(8).describe('How often the figures in a session’s row are stored.'),
});

export const maskingOptions = z.object({
  keepResults: z.int().nonnegative().default(10).describe('How many of the latest tool results stay whole.'),
  keepTools: z.array(z.string()).default([]).describe('The tools whose calls and results are never masked.'),
  restore: options.shape.restore,
  figuresEverySteps: options.shape.figuresEverySteps,
});

export const config = {
  // The compaction plugin describes them.
  'agents.defaults.compaction': z.object({ enabled: z.boolean().optional(), provider: z.string().optional() }),
  'agents.defaults.userTimezone': z.string().optional(),
};

/** One policy. `masking` differs from the default only in its values. */
export interface Settings {
  budgetTokens: number;
  restore: boolean;
  figuresEverySteps: number;
  /** The declared role of a tool, if it has one. */
  roleOf(this: void, toolName: string): ToolRole | undefined;
  /** Set for `masking`, which keeps no more results than this, and hides even where no stub can be opened. */
  keepResults?: number;
  timeZone?: string;
}

/** The budget in force for a view. */
export const budgetOf = ({ budget }: View, { budgetTokens }: Settings): number =>
  Math.min(budgetTokens, budget.threshold / 2);
