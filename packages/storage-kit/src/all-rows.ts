import type { KeyedRow, Storage } from '@threadkeep/sdk';

export async function allRows(storage: Storage): Promise<KeyedRow[]> {
  const pages = await Promise.all((await storage.agents()).map((agentId) => storage.list(agentId)));
  return pages.flatMap((page) => page.rows);
}
