// Rules that several plugins must apply alike. A rule that only one plugin applies belongs in that plugin.
export * from './sending.js';
export * from './inbound.js';
export * from './requests.js';
export * from './visible.js';
export * from './metered.js';
export * from './session-models.js';
export * from './sessions.js';
export * from './working-set.js';
export * from './receipt.js';
export * from './named-sessions.js';
export * from './calls.js';
export * from './stored-text.js';
export * from './scopes.js';
