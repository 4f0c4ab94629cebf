export { asWritten, withAgentList } from './agent-entries.js';
export { type Config, type Mount, mountsOf, parseSettings } from './config.js';
export { type Composition, createKernel, type Kernel, type KernelOptions } from './kernel.js';
export type { LogOptions } from './log.js';
export { alternativesOf, type Shape, shapeOf, shapesUnder } from './config-shape.js';
export { PluginError } from './plugin-error.js';
export { excludingKey, isTurnedOff, type Switches, switchesSchema } from './plugin-switches.js';
export { checkRestrictions, withoutUnenforced } from './restrictions.js';
