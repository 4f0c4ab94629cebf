// What the workspace's manifests say about the published package.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('../../..', import.meta.url));
export const CLI = join(ROOT, 'packages/cli');
export const LIBRARY = join(ROOT, 'packages/threadkeep');

/**
 * Libraries that are compiled in and loaded on first use, so that nobody installs them for `openThreadkeep`:
 * those of the server, the channels, MCP, the databases and the terminal chat, and tiktoken, of which we need one vocabulary.
 * So are a few that every start loads, since finding and reading their hundred small files would slow it.
 */
export const COMPILED_IN = [
  '@discordjs/rest',
  '@discordjs/ws',
  '@earendil-works/pi-tui',
  '@modelcontextprotocol/client',
  '@slack/socket-mode',
  '@slack/web-api',
  'cross-spawn',
  'discord-api-types',
  'fastify',
  'image-size',
  'grammy',
  'node-sqlite3-wasm',
  'pg',
  'pino',
  'prom-client',
  'semver',
  'tapable',
  'tiktoken',
  'undici',
  'ws',
  'zod-to-json-schema',
];

/** @param {string} folder */
export const manifestIn = (folder) => JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));

/** @param {string} folder */
const inFolder = (folder) => readdirSync(folder).map((name) => join(folder, name));

/** The folder of each workspace package, by its name. */
export const workspace = new Map(
  [join(ROOT, 'packages'), ...inFolder(join(ROOT, 'plugins'))]
    .flatMap(inFolder)
    .filter((folder) => existsSync(join(folder, 'package.json')))
    .map((folder) => [manifestIn(folder).name, folder]),
);

/** The library's entry points: what users import, the name of the file that ships, and the compiled source. */
export const entryPoints = Object.keys(manifestIn(CLI).exports).map((subpath) => ({
  specifier: `threadkeep${subpath.slice(1)}`,
  name: subpath.slice(2) || 'index',
  file: join(LIBRARY, manifestIn(LIBRARY).exports[subpath]),
}));

/**
 * A module that exports all that an entry point does. `export *` leaves out the default, by which pi loads an extension.
 * @param {string} name
 * @param {string} from
 */
export const reexport = (name, from) =>
  `export * from '${from}';\n${name === 'pi' ? `export { default } from '${from}';\n` : ''}`;

/**
 * How the package imports a library that the user installs. Fails if npm would not install it.
 * @param {string} specifier
 * @param {string} importer
 */
export function publishedImport(specifier, importer) {
  const { dependencies, peerDependencies } = manifestIn(ROOT);
  const name = packageOf(specifier);
  if (!(name in { ...dependencies, ...peerDependencies }))
    throw new Error(`${importer} imports ${name}. Add it to the root package.json's dependencies, or to COMPILED_IN.`);
  // zod 3.25 and zod 4 both have version 4 under this name.
  return specifier === 'zod' ? 'zod/v4' : specifier;
}

/** @param {string} specifier */
export const packageOf = (specifier) => specifier.split('/', specifier.startsWith('@') ? 2 : 1).join('/');
