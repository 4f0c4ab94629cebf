// Rules that several plugins must apply alike. A rule that only one plugin applies belongs in that plugin.
export * from './addresses.js';
export * from './command-line.js';
export * from './context-entry.js';
export * from './control-tags.js';
export * from './metered.js';
export * from './next-request.js';
export * from './repeats.js';
export * from './requests.js';
export * from './runs.js';
export * from './sending.js';
export * from './session-models.js';
export * from './sessions.js';
export * from './silence.js';
export * from './tool-limit.js';
export * from './visible.js';
export * from './message-shape.js';
