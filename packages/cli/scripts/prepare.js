// Builds app/, the tree that ships: the CLI with all its dependencies, so that installing needs no workspace.
import { execFileSync } from 'node:child_process';
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  unlinkSync,
  writeFileSync,
} from 'node:fs';

const env = { ...process.env };
const { name, version, packageManager } = JSON.parse(readFileSync('package.json', 'utf8'));

/** @param {string} path */
const remove = (path) => rmSync(path, { recursive: true, force: true });

/** @param {string[]} args */
const pnpm = (...args) => execFileSync('npx', ['-y', packageManager, ...args], { stdio: ['ignore', 2, 2], env });

/** A global install from git first links to npm's temporary clone, and would be left dangling. */
function replaceLinkToClone() {
  const target = `${env.npm_config_global_prefix}/lib/node_modules/${name}`;
  if (!existsSync(target) || realpathSync(target) !== realpathSync('.')) return;
  unlinkSync(target);
  mkdirSync(target);
}

function buildApp() {
  // Settings of the npm command that called us must not reach the inner installs.
  for (const setting of ['global', 'prefix', 'dry_run']) delete env[`npm_config_${setting}`];
  pnpm('install', '--frozen-lockfile', '--config.confirm-modules-purge=false');
  pnpm('run', 'build');
  remove('app');
  const flat = ['inject-workspace-packages=true', 'node-linker=hoisted', 'package-import-method=copy'];
  pnpm('--filter', './packages/cli', 'deploy', '--prod', ...flat.map((setting) => `--config.${setting}`), 'app');

  // pnpm's own records name the building machine's paths and registry.
  remove('app/pnpm-lock.yaml');
  for (const entry of readdirSync('app/node_modules')) if (entry.startsWith('.')) remove(`app/node_modules/${entry}`);
  const { exports } = JSON.parse(readFileSync('app/package.json', 'utf8'));
  writeFileSync('app/package.json', JSON.stringify({ name, version, type: 'module', exports }));
}

// pnpm runs this script on every install of the workspace, which needs no app/.
if (!env.npm_config_user_agent?.startsWith('pnpm')) (env._PACOTE_NO_PREPARE_ ? replaceLinkToClone : buildApp)();
