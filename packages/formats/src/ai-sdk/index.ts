export * from './answer.js';
export * from './format.js';
export * from './types.js';
export * from './ui-parts.js';
