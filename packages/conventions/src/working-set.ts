import type { SessionRow, WorkingSetFigures } from '@threadkeep/sdk';
import { formatCount } from '@threadkeep/util';

/** A row's figures, without the plugin's own state. */
export function workingSetOf(row: SessionRow | undefined): WorkingSetFigures | undefined {
  if (!row?.workingSet) return undefined;
  const { hidden, hiddenTokens, restored, rereads, bill, baselineBill } = row.workingSet;
  return { hidden, hiddenTokens, restored, rereads, bill: Math.round(bill), baselineBill: Math.round(baselineBill) };
}

/** What the working set has done, for a person. Nothing if it has done nothing. */
export function describeWorkingSet(figures: WorkingSetFigures | undefined): string[] {
  if (!figures) return [];
  const { hidden, hiddenTokens, restored, rereads, bill, baselineBill } = figures;
  const counts = `Hidden so far: ${formatCount(hidden)} (${formatCount(hiddenTokens)} tokens); restored: ${formatCount(restored)}; read again: ${formatCount(rereads)}`;
  if (!(baselineBill > 0)) return [counts];
  const saving = Math.round(100 * (1 - bill / baselineBill));
  return [counts, `Bill since then, net of those: about ${Math.abs(saving)}% ${saving < 0 ? 'higher' : 'lower'}`];
}
