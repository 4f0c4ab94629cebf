// The three HTTP APIs that clients speak: their messages, their answers, and a response as it streams.
export * from '../anthropic-messages/answer.js';
export * from '../anthropic-messages/format.js';
export * from '../openai-chat/answer.js';
export * from '../openai-responses/answer.js';
export * from '../openai-responses/format.js';
export { BrokenReply, type Gatherer } from './answer.js';
export * from './json-scan.js';
export * from './reply.js';
