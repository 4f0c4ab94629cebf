// scripts/bundle.js writes this module.

/** worker/main.ts and all that it imports. */
export const script: string;
/** SQLite, in gzip and base64. */
export const wasm: string;
