// What requests that were never sent would have cost.
export * from './misses.js';
export * from './prefix-cache.js';
