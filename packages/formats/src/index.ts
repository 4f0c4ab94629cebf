export { base64Of, headOf, imageDigest, KnownFiles } from './file-data.js';
export * from './errors/parse.js';
export * from './errors/patterns.js';
export * from './files.js';
export * from './parts.js';
export * from './traits.js';
export * from './cache-marks.js';
export * from './identity.js';
