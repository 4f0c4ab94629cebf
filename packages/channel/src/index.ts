export { listedRules, refusalOf } from './admission.js';
export * from './define.js';
export * from './errors.js';
export * from './markdown.js';
export type * from './platform.js';
export * from './settings.js';
export type { PositionStore } from './position-store.js';
export { type ChatPosition, type KnownChat, type MessageIds, positionKey, type ReadProgress } from './positions.js';
export type { PendingItem, PendingStore } from './pending.js';
