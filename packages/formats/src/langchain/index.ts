export * from './answer.js';
export * from './format.js';
