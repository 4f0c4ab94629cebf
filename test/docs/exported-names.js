// Reads what a module exports from the declarations that tsc wrote. Their layout is regular enough to need no parser:
// a statement starts in the first column, and what continues it is indented or closes a bracket.
import { readFileSync } from 'node:fs';
// @boundaries-ignore The packaging scripts are no export of their package.
import { declarationOf, ownFile } from '../../packages/cli/scripts/declarations.js';

const STATEMENT = /^(\/\*\*(?:(?!\*\/)[^])*\*\/\n)?([a-z].*(?:\n[ }\])>].*)*)/gm;
const DECLARATION = /^(export )?(?:declare )?(?:abstract )?(?:function|const|class|interface|type) (\w+)/;
const REEXPORT = /^export (?:type )?(?:\*|\{([^}]*)\})(?: from '(.*)')?;/;
const IMPORT = /^import (?:type )?\{([^}]*)\} from '(.*)';/;

/** `a, type b as c` gives [['a', 'a'], ['b', 'c']]. */
const namesIn = (list) =>
  [...list.matchAll(/(?:type )?(\w+)(?: as (\w+))?/g)].map(([, name, alias = name]) => [name, alias]);

function lookUp(name, specifier, importer) {
  const file = ownFile(specifier, importer);
  if (!file)
    return { comment: `/** From the \`${specifier}\` package. */`, code: `export { ${name} } from '${specifier}';` };
  const found = exportedNames(file).get(name);
  if (!found) throw new Error(`Found no declaration of ${name} in ${declarationOf(file)}.`);
  return found;
}

/** @returns {Map<string, { comment: string, code: string }>} */
export function exportedNames(file) {
  const statements = [...readFileSync(declarationOf(file), 'utf8').matchAll(STATEMENT)];
  const exported = new Map();

  function imported(name) {
    for (const [, , code] of statements) {
      const [, list = '', specifier] = IMPORT.exec(code) ?? [];
      const [original] = namesIn(list).find(([, alias]) => alias === name) ?? [];
      if (original) return lookUp(original, specifier, file);
    }
    throw new Error(`Found no import of ${name} in ${declarationOf(file)}.`);
  }

  for (const [, comment = '', code] of statements) {
    const [, isExported, declared] = DECLARATION.exec(code) ?? [];
    const [isReexport, list, specifier] = REEXPORT.exec(code) ?? [];
    if (isExported) {
      // Overloads, and a type and a value of one name, are shown together.
      const earlier = exported.get(declared);
      const own = code.replace(/^export (declare )?/, '');
      exported.set(
        declared,
        earlier ? { ...earlier, code: `${earlier.code}\n${comment}${own}` } : { comment, code: own },
      );
    } else if (isReexport && list === undefined) {
      for (const [name, found] of exportedNames(ownFile(specifier, file))) exported.set(name, found);
    } else if (isReexport) {
      for (const [name, alias] of namesIn(list))
        exported.set(alias, specifier ? lookUp(name, specifier, file) : imported(name));
    } else if (code.startsWith('export')) {
      throw new Error(`Cannot read this export of ${declarationOf(file)}: ${code}`);
    }
  }
  return exported;
}
