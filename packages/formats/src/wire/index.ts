// The three HTTP APIs that clients speak: their messages, their answers, and a response as it streams.
export * from '../anthropic-messages/format.js';
export * from '../openai-responses/format.js';
