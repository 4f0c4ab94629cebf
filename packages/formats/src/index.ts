export * from './errors/classify.js';
export * from './errors/stated-sizes.js';
export * from './files.js';
export * from './merge-parts.js';
