// The API reference: a page for each entry point, with the declaration and the hover of every name.
// @boundaries-ignore The packaging scripts are no export of their package.
import { entryPoints } from '../../packages/cli/scripts/manifests.js';
import { exportedNames, unexportedParts } from './exported-names.js';

const pageOf = ({ name }) => `api-${name === 'index' ? 'threadkeep' : name}.md`;
const fenced = (language, code) => `\`\`\`${language}\n${code.trim()}\n\`\`\``;

function section(name, declaration, publicCode) {
  const { comment } = declaration;
  const unexported = unexportedParts(declaration, publicCode).map((part) => part.comment + part.code);
  const code = [declaration.code, ...(unexported.length > 0 ? ['\n// Not exported:', ...unexported] : [])].join('\n');
  const hover = comment.replace(/^\/\*\*\s*|\s*\*\/\s*$/g, '').replace(/^ ?\* ?/gm, '');
  const parts = hover.split(/^(?=@\w)/m).map((part) => part.trim());
  const prose = parts.filter((part) => part && !part.startsWith('@example'));
  const examples = parts.filter((part) => part.startsWith('@example'));
  return [
    `### ${name}`,
    ...prose.map((part) => part.replace(/^@param (\w+)/, '`$1`:')),
    // Private members of a class are declared too, without their types.
    fenced(
      'ts',
      code
        .replace(/^( +\/\*\*(?:(?!\*\/)[^])*\*\/\n)? +(#private;|private .*;)\n/gm, '')
        .replace(/^(?: {4})+/gm, (indent) => indent.slice(indent.length / 2)),
    ),
    ...examples.map((example) => `Example:\n\n${fenced('js', example.slice('@example'.length))}`),
  ].join('\n\n');
}

function groupOf({ code }) {
  if (/^(interface|type) /.test(code)) return 'Types';
  return /^const \w+: Plugin;/.test(code) ? 'Plugins' : 'Functions and values';
}

function page({ specifier }, names, publicCode) {
  const sorted = [...names].sort(([a], [b]) => a.localeCompare(b, 'en'));
  const groups = ['Functions and values', 'Plugins', 'Types'].flatMap((group) => {
    const sections = sorted.filter(([, found]) => groupOf(found) === group).map((each) => section(...each, publicCode));
    return sections.length > 0 ? [`## ${group}`, ...sections] : [];
  });
  return [`# ${specifier}`, `Everything that \`${specifier}\` exports. [All entry points](api.md).`, ...groups].join(
    '\n\n',
  );
}

export function apiPages() {
  const entries = entryPoints.map((entry) => ({ entry, names: exportedNames(entry.file) }));
  const publicCode = new Set(entries.flatMap(({ names }) => [...names.values()].map(({ code }) => code)));
  const rows = entries.map(({ entry, names }) => {
    const shown = [...names].filter(([, { comment }]) => comment.includes('@example')).map(([name]) => `\`${name}\``);
    return `| [\`${entry.specifier}\`](${pageOf(entry)}) | ${shown.sort().join(', ')} |`;
  });
  const index = [
    '# API',
    'The declaration of every public name, with the text that an editor shows for it.',
    ['| Entry point | Names with an example |', '| --- | --- |', ...rows].join('\n'),
  ];
  return {
    'api.md': index.join('\n\n'),
    ...Object.fromEntries(entries.map(({ entry, names }) => [pageOf(entry), page(entry, names, publicCode)])),
  };
}
