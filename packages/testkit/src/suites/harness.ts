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

export async function withHarness(run: (harness: Harness) => Promise<void>): Promise<void> {
  const stateDir = await realpath(await mkdtemp(join(tmpdir(), 'threadkeep-')));
  const undos: (() => unknown)[] = [() => rm(stateDir, { recursive: true, force: true })];
  async function start(options: KernelOptions): Promise<Kernel> {
    const kernel = await createKernel({ stateDir, ...options });
    undos.unshift(() => kernel.close({ cancel: true }));
    return kernel;
  }
  try {
    await run({ stateDir, start, onEnd: (undo) => void undos.unshift(undo) });
  } finally {
    for (const undo of undos) await undo();
  }
}
