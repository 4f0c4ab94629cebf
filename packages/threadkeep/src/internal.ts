// What the command, eval and the import share with the library. It is not published.
export * from './config/check.js';
export * from './config/edit.js';
export * from './config/file.js';
export * from './config/lacking.js';
export * from './config/restrictions.js';
export * from './config/watch.js';
export * from './loader/build-plugin.js';
export * from './loader/load.js';
export * from './open.js';
export * from './plugins.js';
export * from './startup/boot.js';
export * from './startup/console.js';
export * from './startup/isolation.js';
export * from './startup/terminal.js';
export { setUpPartly } from './partial-setup.js';
