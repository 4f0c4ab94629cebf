export * from './migrate/copy-storage.js';
export * from './openclaw/index.js';
export * from './openclaw/report.js';
