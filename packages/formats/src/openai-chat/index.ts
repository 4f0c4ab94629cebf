export * from './format.js';
export * from './json-scan.js';
