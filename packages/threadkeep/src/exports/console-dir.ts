import { fileURLToPath } from 'node:url';

// This code runs from dist/exports or dist/bin, and the build copies the page to dist/page.

/** The folder with the console's page, for the gateway plugin's `consoleDir` option. */
export const consoleDir: string = fileURLToPath(new URL('../page/', import.meta.url));
