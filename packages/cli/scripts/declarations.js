// Copies the declarations that the entry points reach into the package, which has no workspace to resolve names in.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { dirname, join, relative, sep } from 'node:path';
import { entryPoints, manifestIn, packageOf, publishedImport, reexport, ROOT, workspace } from './manifests.js';

/** Comments match first, so that an import in an example is left alone. */
const COMMENT_OR_IMPORT = /\/\*[^]*?\*\/|(\bfrom |\bimport[ (]|\bdeclare module )(['"])([^'"\n]+)\2/g;

/** @param {string} file */
export const declarationOf = (file) => file.replace(/\.(c?)js$/, '.d.$1ts');

/**
 * The compiled file that an import names, if it is one of ours.
 * @param {string} specifier
 * @param {string} importer
 */
export function ownFile(specifier, importer) {
  if (specifier.startsWith('.')) return join(dirname(importer), specifier);
  const name = packageOf(specifier);
  const folder = workspace.get(name);
  if (!folder) return undefined;
  const { exports } = manifestIn(folder);
  return join(folder, typeof exports === 'string' ? exports : exports[specifier.replace(name, '.')]);
}

/**
 * @param {string} from
 * @param {string} to
 */
const importPath = (from, to) => `./${relative(dirname(from), to).replaceAll(sep, '/')}`.replace('./../', '../');

/**
 * What a plugin exports beside itself is for the command. It stays behind, since types that were inferred from
 * a schema need not compile with the user's version of zod. What the library needs goes out by `export *`.
 * @param {string} file
 */
function publicDeclarations(file) {
  const text = readFileSync(declarationOf(file), 'utf8');
  const isPlugin = /^plugins\b.*\bindex\.js$/.test(relative(ROOT, file));
  return isPlugin ? text.replace(/^export (?!\*).* from '.*';\n/gm, '') : text;
}

/** @param {string} dist The package's dist folder. */
export function copyDeclarations(dist) {
  const placeOf = (/** @type {string} */ file) => join(dist, 'types', relative(ROOT, file).replace(`${sep}dist`, ''));

  const reached = new Set(entryPoints.map(({ file }) => file));
  for (const file of reached) {
    const text = publicDeclarations(file).replace(COMMENT_OR_IMPORT, (match, keyword, _, specifier) => {
      if (!keyword || isBuiltin(specifier)) return match;
      const own = ownFile(specifier, file);
      if (!own) return `${keyword}'${publishedImport(specifier, declarationOf(file))}'`;
      reached.add(own);
      return `${keyword}'${importPath(placeOf(file), placeOf(own))}'`;
    });
    mkdirSync(dirname(placeOf(file)), { recursive: true });
    writeFileSync(declarationOf(placeOf(file)), text);
  }

  for (const { name, file } of entryPoints) {
    const entry = join(dist, 'exports', `${name}.d.ts`);
    writeFileSync(entry, `/// <reference types="node" />\n${reexport(name, importPath(entry, placeOf(file)))}`);
  }
}
