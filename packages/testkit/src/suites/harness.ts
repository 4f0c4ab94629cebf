import { mkdtemp, realpath, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createKernel, type Kernel, type KernelOptions } from '@threadkeep/kernel';

/** The `test` function of node:test, vitest or any other runner. */
export type Test = (name: string, run: () => Promise<void>) => unknown;

/** What one check of a suite works with. All of it is cleaned up when the check ends. */
export interface Harness {
  stateDir: string;
  start(this: void, options: KernelOptions): Promise<Kernel>;
  onEnd(this: void, undo: () => unknown): void;
}

/** Adds a check to a suite. If `run` resolves to a string, the check is skipped for that reason. */
export function addCheck(test: Test, name: string, run: (harness: Harness) => Promise<unknown>): void {
  test(name, async (context?: unknown) => {
    const skipped = await withHarness(run);
    if (typeof skipped === 'string') (context as { skip?(why: string): void } | undefined)?.skip?.(skipped);
  });
}

async function withHarness(run: (harness: Harness) => Promise<unknown>): Promise<unknown> {
  const stateDir = await realpath(await mkdtemp(join(tmpdir(), 'threadkeep-')));
  const undos: (() => unknown)[] = [() => rm(stateDir, { recursive: true, force: true })];
  async function start(options: KernelOptions): Promise<Kernel> {
    const kernel = await createKernel({ stateDir, ...options });
    undos.unshift(() => kernel.close({ cancel: true }));
    return kernel;
  }
  try {
    return await run({ stateDir, start, onEnd: (undo) => void undos.unshift(undo) });
  } finally {
    for (const undo of undos) await undo();
  }
}

export async function collect<Item>(items: AsyncIterable<Item>): Promise<Item[]> {
  const all: Item[] = [];
  for await (const item of items) all.push(item);
  return all;
}
