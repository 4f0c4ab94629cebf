export * from './observations.js';
export * from './masking.js';
export * from './extractive/index.js';
