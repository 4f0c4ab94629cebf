export { listedRules, refusalOf } from './admission.js';
export * from './define.js';
export * from './errors.js';
export * from './markdown.js';
export type * from './platform.js';
export * from './settings.js';
