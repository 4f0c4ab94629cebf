export { asWritten, withAgentList } from './host/agent-entries.js';
export { type Config, type Mount, mountsOf, parseSettings } from './host/config.js';
export { type Composition, createKernel, type Kernel, type KernelOptions } from './kernel.js';
export type { LogOptions } from './host/log.js';
export { alternativesOf, type Shape, shapeOf, shapesUnder } from './host/config-shape.js';
export { PluginError } from './host/plugin-error.js';
export { excludingKey, isTurnedOff, type Switches, switchesSchema } from './host/plugin-switches.js';
export { checkRestrictions, withoutUnenforced } from './host/restrictions.js';
