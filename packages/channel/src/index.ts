export { hearsInPrivate, listedRules, refusalOf } from './admission.js';
export * from './define.js';
export * from './errors.js';
export * from './markdown.js';
export type { PendingItem, PendingStore } from './pending.js';
export type * from './platform.js';
export type { ChatPosition, KnownChat, MessageIds, PositionStore, ReadProgress } from './positions.js';
export { positionKey } from './positions.js';
export * from './settings.js';
