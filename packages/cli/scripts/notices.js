// The names, versions and licences of the libraries that are compiled into the package.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { CLI, manifestIn } from './manifests.js';

/** @param {string[]} inputs The bundled files, relative to packages/cli. */
export function noticesFor(inputs) {
  const folders = new Set(inputs.flatMap((input) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0] ?? []));
  const notices = [...folders].map((path) => {
    const folder = join(CLI, path);
    const { name, version, license } = manifestIn(folder);
    const texts = readdirSync(folder)
      .filter((file) => /^(licen[cs]e|notice)/i.test(file))
      .map((file) => readFileSync(join(folder, file), 'utf8').trim());
    return [`## ${name} ${version} (${license})`, ...texts].join('\n\n');
  });
  return `${['# Libraries compiled into this package', ...[...new Set(notices)].sort()].join('\n\n')}\n`;
}
