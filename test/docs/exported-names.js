// Reads what a module exports from the declarations that tsc wrote. Their layout is regular enough to need no parser:
// only a statement starts a line with a letter. A comment in the first column may also be inside a union.
import { readFileSync } from 'node:fs';
// @boundaries-ignore The packaging scripts are no export of their package.
import { declarationOf, ownFile } from '../../packages/cli/scripts/declarations.js';

const COMMENT = String.raw`/\*\*(?:(?!\*/)[^])*\*/\n`;
const STATEMENT = new RegExp(String.raw`^(${COMMENT})?([a-z][^]*?)(?=\n(?:${COMMENT})*(?:[a-z]|//|(?![^])))`, 'gm');
const TYPE_NAME = /(?<![.\w])[A-Z]\w*|(?<=\btypeof )\w+/g;
const DECLARATION = /^(export )?(?:declare )?(?:abstract )?(?:function|const|class|interface|type) (\w+)/;
const REEXPORT = /^export (?:type )?(?:\*|\{([^}]*)\})(?: from '(.*)')?;/;
const IMPORT = /^import (?:type )?\{([^}]*)\} from '(.*)';/;

/** `a, type b as c` gives [['a', 'a'], ['b', 'c']]. */
const namesIn = (list) =>
  [...list.matchAll(/(?:type )?(\w+)(?: as (\w+))?/g)].map(([, name, alias = name]) => [name, alias]);

const read = (file) =>
  [...readFileSync(declarationOf(file), 'utf8').matchAll(STATEMENT)].map(([, comment = '', code]) => ({
    comment,
    code,
  }));

function lookUp(name, specifier, importer) {
  const file = ownFile(specifier, importer);
  if (!file)
    return { comment: `/** From the \`${specifier}\` package. */`, code: `export { ${name} } from '${specifier}';` };
  const found = exportedNames(file).get(name);
  if (!found) throw new Error(`Found no declaration of ${name} in ${declarationOf(file)}.`);
  return found;
}

/** What a file declares under a name. Overloads, and a type and a value of one name, are shown together. */
function declared(name, statements, file) {
  const [first, ...others] = statements
    .filter(({ code }) => DECLARATION.exec(code)?.[2] === name)
    .map(({ comment, code }) => ({ comment, code: code.replace(/^(export )?(declare )?/, '') }));
  if (!first) return undefined;
  const code = [first.code, ...others.map((other) => other.comment + other.code)].join('\n');
  return { comment: first.comment, code, file };
}

function imported(name, statements, file) {
  for (const { code } of statements) {
    const [, list = '', specifier] = IMPORT.exec(code) ?? [];
    const [original] = namesIn(list).find(([, alias]) => alias === name) ?? [];
    if (original) return lookUp(original, specifier, file);
  }
  return undefined;
}

const exportsByFile = new Map();

/** @returns {Map<string, { comment: string, code: string, file?: string }>} */
export function exportedNames(file) {
  if (exportsByFile.has(file)) return exportsByFile.get(file);
  const statements = read(file);
  const exported = new Map();
  for (const { code } of statements) {
    const [, isExported, own] = DECLARATION.exec(code) ?? [];
    const [isReexport, list, specifier] = REEXPORT.exec(code) ?? [];
    if (isExported) {
      exported.set(own, declared(own, statements, file));
    } else if (isReexport && list === undefined) {
      for (const [name, found] of exportedNames(ownFile(specifier, file))) exported.set(name, found);
    } else if (isReexport) {
      for (const [name, alias] of namesIn(list)) {
        const found = specifier ? lookUp(name, specifier, file) : imported(name, statements, file);
        if (!found) throw new Error(`Found no import of ${name} in ${declarationOf(file)}.`);
        exported.set(alias, found);
      }
    } else if (code.startsWith('export')) {
      throw new Error(`Cannot read this export of ${declarationOf(file)}: ${code}`);
    }
  }
  exportsByFile.set(file, exported);
  return exported;
}

/** The declarations of ours that one is built from, and that have no section of their own. Their members are public too. */
export function unexportedParts(declaration, publicCode) {
  const parts = new Map([[declaration.code, declaration]]);
  for (const { code, file } of parts.values()) {
    if (!file) continue;
    const statements = read(file);
    for (const name of new Set(code.replace(/\/\*[^]*?\*\/|'[^'\n]*'/g, '').match(TYPE_NAME))) {
      const part = declared(name, statements, file) ?? imported(name, statements, file);
      if (part?.file && !publicCode.has(part.code)) parts.set(part.code, part);
    }
  }
  return [...parts.values()].slice(1);
}
