export type { Config, Kernel, KernelOptions, LogOptions } from '@threadkeep/kernel';
export { createKernel } from './create-kernel.js';
export * from './plugins.js';
export { consoleDir } from './exports/console-dir.js';
export { openThreadkeep, type Threadkeep, type ThreadkeepOptions, type ThreadkeepSession } from './open.js';
export type { CompactionEvent, Listener } from './app-events.js';
export type { ListedSession, Prefixed, SessionPage, SessionsExport, SessionStatus } from './app-methods.js';
export type { Counts } from '@threadkeep/usage';
export { loadPlugin } from './loader/import-plugin.js';
