// Builds the workspace and then app/, whenever npm packs this repository or installs it from git.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, realpathSync, unlinkSync } from 'node:fs';

const env = { ...process.env };
const { name, packageManager } = JSON.parse(readFileSync('package.json', 'utf8'));

/**
 * @param {string} command
 * @param {string[]} args
 */
const run = (command, ...args) => execFileSync(command, args, { stdio: ['ignore', 2, 2], env });

/**
 * A global install from git first replaces the package's folder with a link to npm's temporary clone, which would
 * be left dangling. It would also delete the dependencies that are being unpacked there. That is why package.json
 * has `bundleDependencies`: npm unpacks a package with that field before it starts on its dependencies. The one
 * entry is empty, since nothing is bundled and `npm publish` would make a dependency of any name.
 */
function replaceLinkToClone() {
  const target = `${env.npm_config_global_prefix}/lib/node_modules/${name}`;
  if (!existsSync(target) || realpathSync(target) !== realpathSync('.')) return;
  unlinkSync(target);
  mkdirSync(target);
}

function buildApp() {
  // Settings of the npm command that called us must not reach the inner installs.
  for (const setting of ['global', 'prefix', 'dry_run']) delete env[`npm_config_${setting}`];
  run('npx', '-y', packageManager, 'install', '--frozen-lockfile', '--config.confirm-modules-purge=false');
  run('npx', '-y', packageManager, 'run', 'build');
  run(process.execPath, 'packages/cli/scripts/app.js');
}

// pnpm runs this script on every install of the workspace, which needs no app/.
if (!env.npm_config_user_agent?.startsWith('pnpm')) (env._PACOTE_NO_PREPARE_ ? replaceLinkToClone : buildApp)();
