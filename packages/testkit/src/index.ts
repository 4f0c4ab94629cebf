export * from './bot-api.js';
export type { Incoming, SentMessage } from './bot-chats.js';
export * from './manual-clock.js';
export * from './memory-storage.js';
export * from './scripted-model.js';
export * from './wire/index.js';
