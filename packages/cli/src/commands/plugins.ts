import { existsSync } from 'node:fs';
import { mkdir, readdir, readFile, symlink, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { basename, dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import {
  BUNDLED_PROVIDERS,
  buildPlugin,
  defaultPlugins,
  type GlobalFlags,
  report,
  table,
} from '@threadkeep/library/internal';
import { type PluginInfo, ThreadkeepError, VERSION } from '@threadkeep/sdk';
import { type Command, Option } from 'commander';
import { reading } from './action.js';
import { quoted, usageError } from './flags.js';

type Kind = 'provider' | 'channel';

interface Form {
  kind: Kind;
  typescript?: boolean;
}

/** The folder that holds this command, its templates and the entry points that plugins import. */
const HOME = fileURLToPath(new URL('../..', import.meta.url));

/** A link to it, so that the manifest that is published names no path of the author's machine. */
const HOME_LINK = 'node_modules/.threadkeep';

const json = (value: object): string => `${JSON.stringify(value, null, 2)}\n`;

async function filesOf(name: string, { kind, typescript }: Form): Promise<Record<string, string>> {
  const [folder, entry] = typescript ? [`${kind}-typescript`, 'index.ts'] : [kind, 'index.js'];
  const template = async (file: string): Promise<string> =>
    (await readFile(join(HOME, 'templates', folder, file), 'utf8')).replaceAll('NAME', name);
  const isPortable = kind === 'provider' && !typescript;
  return {
    [entry]: await template(entry),
    'index.test.js': await template('index.test.js'),
    'package.json': json({
      name,
      version: '0.1.0',
      type: 'module',
      exports: typescript ? { types: './index.ts', default: './dist/index.js' } : './index.js',
      scripts: { test: 'node --test', ...(typescript && { prepack: 'threadkeep plugins build' }) },
      // Optional, so that npm installs no second copy beside a host that is installed elsewhere.
      peerDependencies: { threadkeep: `>=${VERSION}` },
      peerDependenciesMeta: { threadkeep: { optional: true } },
      devDependencies: { '@types/node': '^20', threadkeep: `file:${HOME_LINK}` },
      ...(isPortable && { openclaw: { extensions: ['./index.js'] } }),
    }),
    [typescript ? 'tsconfig.json' : 'jsconfig.json']: json({
      compilerOptions: {
        module: 'nodenext',
        target: 'es2023',
        types: ['node'],
        ...(typescript ? { noEmit: true } : { checkJs: true }),
        strict: true,
        skipLibCheck: true,
        maxNodeModuleJsDepth: 0,
      },
      files: [entry],
    }),
    '.gitignore': 'node_modules\ndist\n*.tgz\n',
    '.npmignore': '.*\n*.test.js\n*.tgz\n?sconfig.json\n',
    ...(isPortable && {
      'openclaw.plugin.json': json({ id: name, activation: { onStartup: true }, configSchema: { type: 'object' } }),
    }),
  };
}

function nextSteps(path: string, name: string, kind: Kind): string {
  const uses =
    kind === 'provider'
      ? ['threadkeep eval --plugin .', `threadkeep chat --plugin . --provider ${name} --model <provider/id>`]
      : ['threadkeep gateway --plugin .'];
  return [`cd ${quoted(path)}`, 'npm test', ...uses].map((step) => `  ${step}`).join('\n');
}

async function create(path: string, { kind, typescript, json: asJson }: GlobalFlags & Form): Promise<void> {
  if (typescript && kind !== 'provider') throw usageError('--typescript is for providers. Leave it out for a channel.');
  const folder = resolve(path);
  const name = basename(folder);
  if (!/^[a-z][a-z\d-]{0,39}$/.test(name))
    throw usageError(`"${name}" cannot name a plugin. Use up to 40 lower-case letters, digits and dashes.`);
  if ([...BUNDLED_PROVIDERS, ...defaultPlugins.map((plugin) => plugin.name)].includes(name))
    throw usageError(`"${name}" is taken by a bundled plugin or provider.`);
  if (existsSync(folder) && (await readdir(folder)).length > 0)
    throw new ThreadkeepError('FOLDER_IN_USE', `${folder} is not empty. Choose another name.`);

  const files = await filesOf(name, { kind, typescript });
  await mkdir(join(folder, 'node_modules', '@types'), { recursive: true });
  for (const [file, text] of Object.entries(files)) await writeFile(join(folder, file), text);
  // What `npm install` would do, so that the test and the editor's types work at once and offline.
  for (const link of [HOME_LINK, 'node_modules/threadkeep']) await symlink(HOME, join(folder, link), 'junction');
  await mkdir(join(folder, 'node_modules', '.bin'));
  // Windows lets few users link a file, so there the command must be on the path.
  if (process.platform !== 'win32')
    await symlink('../threadkeep/dist/bin/threadkeep.js', join(folder, 'node_modules', '.bin', 'threadkeep'));
  const nodeTypes = dirname(createRequire(import.meta.url).resolve('@types/node/package.json'));
  await symlink(nodeTypes, join(folder, 'node_modules', '@types', 'node'), 'junction');
  const created = `Created ${join(path, typescript ? 'index.ts' : 'index.js')}. Next:\n\n${nextSteps(path, name, kind)}`;
  report({ name, kind, path: folder, files: Object.keys(files) }, asJson, () => created);
}

export function addPlugins(program: Command): void {
  const plugins = program.command('plugins').description('work with plugins');
  plugins
    .command('create')
    .description('scaffold a compaction provider or a channel, with types and a test')
    .argument('<name>', 'its name and folder')
    .addOption(new Option('--kind <kind>', 'what it is').choices(['provider', 'channel']).default('provider'))
    .option('--typescript', 'a provider in TypeScript that pins, masks and keeps state')
    .action((path: string, _flags, command: Command) => create(path, command.optsWithGlobals()));
  plugins
    .command('build')
    .description('compile the TypeScript plugin in this folder into dist, to publish it')
    .action(async (_flags, command: Command) => {
      const files = await buildPlugin(process.cwd());
      // npm passes a script's output on, and programs read the tarball's name from it.
      report({ files }, command.optsWithGlobals<GlobalFlags>().json, () => '');
    });
  reading<{ plugins: PluginInfo[] }>(
    plugins.command('list').description('list the loaded plugins'),
    'plugins.list',
    () => ({}),
    (result) =>
      table([
        ['Plugin', 'Version', 'Provides', 'Hooks'],
        ...result.plugins.map(({ name, version = '', hooks, registers }) => [
          name,
          version,
          [...(registers.slots ?? []), ...(registers.compactionProviders ?? [])].join(' '),
          hooks.join(' '),
        ]),
      ]),
  );
}
