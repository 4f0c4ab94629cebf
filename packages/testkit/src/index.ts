export * from './manual-clock.js';
export * from './scripted-model.js';
