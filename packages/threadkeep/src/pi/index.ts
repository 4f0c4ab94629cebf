export { defaultExtension as default, type PiExtension, threadkeepExtension } from './extension.js';
