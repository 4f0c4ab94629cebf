export * from './observations.js';
export * from './extractive/index.js';
