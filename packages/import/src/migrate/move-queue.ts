import type { Queue } from '@threadkeep/sdk';

/** Moves the waiting items, the dead letters and the ids that are remembered. Returns how many items there were. */
export async function moveQueue(source: Queue, target: Queue): Promise<number> {
  const contents = await source.dump();
  await target.load(contents);
  for (const { id } of contents.items) await source.drop(id, { forget: true });
  return contents.items.length;
}
