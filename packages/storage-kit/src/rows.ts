import type { KeyedRow, Storage } from '@threadkeep/sdk';

export async function allRows(storage: Storage): Promise<KeyedRow[]> {
  const pages = await Promise.all((await storage.agents()).map((agentId) => storage.list(agentId)));
  return pages.flatMap((page) => page.rows);
}

/** Whether a key names a thread or a topic of the other's conversation. */
export function isThreadOf(parentKey: string, key: string): boolean {
  return key.startsWith(`${parentKey}:thread:`) || key.startsWith(`${parentKey}:topic:`);
}
