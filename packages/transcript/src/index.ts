export * from './context.js';
export * from './cut.js';
export * from './measure.js';
export * from './messages.js';
export * from './render.js';
export * from './text.js';
export * from './trims.js';
