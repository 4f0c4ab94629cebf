export * from './observations/index.js';
export * from './masking/index.js';
export * from './extractive/index.js';
