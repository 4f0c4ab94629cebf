export { type Config, type Mount, mountsOf, parseSettings } from './host/config.js';
export type { LogOptions } from './host/log.js';
export { PluginError } from './host/plugin-error.js';
export { type CheckedComposition, type Composition, createKernel, type Kernel, type KernelOptions } from './kernel.js';
