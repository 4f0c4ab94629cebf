import { type Lifetime, type RowField, type RowPatch, type SessionRow, ThreadkeepError, z } from '@threadkeep/sdk';

const preference = (schema: z.ZodType): RowField => ({ schema, lifetime: 'preference' });
const counter: RowField = { schema: z.number(), lifetime: 'conversation' };
const flag: RowField = { schema: z.boolean(), lifetime: 'conversation' };

/** A fallback that OpenClaw chose by itself is not the user's preference. */
const modelChoice: RowField = {
  schema: z.string(),
  lifetime: (row) => (row.modelOverrideSource === 'auto' ? 'conversation' : 'preference'),
};

/** The engine's counters, the turn's progress, and the settings of the contract, which many plugins write. */
export const KERNEL_FIELDS: Readonly<Record<string, RowField>> = {
  inputTokens: counter,
  outputTokens: counter,
  totalTokens: counter,
  cacheRead: counter,
  cacheWrite: counter,
  totalTokensFresh: flag,
  abortedLastRun: flag,
  lastTurn: { schema: z.object({ id: z.string() }), lifetime: 'key' },
  turnModel: { schema: z.string(), lifetime: 'key' },
  modelBeforeTurn: { schema: z.string(), lifetime: 'conversation' },
  thinkingLevel: preference(z.string()),
  verboseLevel: preference(z.string()),
  reasoningLevel: preference(z.string()),
  providerOverride: modelChoice,
  modelOverride: modelChoice,
  modelOverrideSource: modelChoice,
};

export function fieldsOf(
  declared: ReadonlyMap<string, RowField>,
  row: SessionRow | undefined,
  wanted: Lifetime,
): string[] {
  if (!row) return [];
  return Object.keys(row).filter((name) => {
    const lifetime = declared.get(name)?.lifetime ?? 'key';
    return wanted === (typeof lifetime === 'function' ? lifetime(row) : lifetime);
  });
}

/** Fails with `INVALID_FIELD` if a patch gives a declared field a value that its schema refuses. */
export function checkPatch(declared: ReadonlyMap<string, RowField>, patch: RowPatch = {}): void {
  for (const [name, value] of Object.entries(patch)) {
    if (value === null || value === undefined) continue;
    const problem = declared.get(name)?.schema.safeParse(value).error?.issues[0];
    if (problem) throw new ThreadkeepError('INVALID_FIELD', `Cannot set the row field "${name}": ${problem.message}.`);
  }
}
