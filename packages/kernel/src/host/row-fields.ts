import { MODEL_FIELDS } from '@threadkeep/conventions';
import { type Lifetime, type RowField, type RowPatch, type SessionRow, ThreadkeepError, z } from '@threadkeep/sdk';

const preference = (schema: z.ZodType): RowField => ({ schema, lifetime: 'preference' });
const counter: RowField = { schema: z.number(), lifetime: 'conversation' };
const flag: RowField = { schema: z.boolean(), lifetime: 'conversation' };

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
  thinkingLevel: preference(z.string()),
  verboseLevel: preference(z.string()),
  reasoningLevel: preference(z.string()),
  ...MODEL_FIELDS,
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
