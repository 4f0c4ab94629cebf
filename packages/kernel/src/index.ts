export { type Config, type Mount, mountsOf, parseSettings } from './config.js';
export { type Composition, createKernel, type Kernel, type KernelOptions } from './kernel.js';
export type { LogOptions } from './log.js';
