export { type Config, createKernel, type Kernel, type KernelOptions, type LogOptions } from '@threadkeep/kernel';
export * from './plugins.js';
export { consoleDir } from './exports/console-dir.js';
export { openThreadkeep, type Threadkeep, type ThreadkeepOptions, type ThreadkeepSession } from './open.js';
export { loadPlugin } from './loader/import-plugin.js';
