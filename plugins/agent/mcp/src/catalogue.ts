// Turns what a server lists into what a model may be offered.
import { messageOf, type ToolSpec } from '@threadkeep/sdk';
import { excerpt } from '@threadkeep/transcript';
import { matchesWildcards } from '@threadkeep/util';
import type { ListedTool } from './connection.js';
import { nameTools } from './names.js';
import { portableArguments } from './schema.js';
import type { ServerSettings } from './settings.js';

const MAX_DESCRIPTION_CHARS = 4000;

export interface Request {
  method: 'tools/call' | 'resources/list' | 'resources/read';
  params: Record<string, unknown>;
}

/** A tool, and the request that a call of it makes. */
interface Entry extends ToolSpec {
  request(this: void, args: Record<string, unknown>): Request;
}

export interface Catalogue {
  entries: Entry[];
  /** The tools that cannot be offered, each with its reason. */
  leftOut: string[];
}

/** Results may link to resources, which the model follows with these. */
const RESOURCE_TOOLS: readonly (ListedTool & Pick<Request, 'method'>)[] = [
  {
    name: 'resources_list',
    method: 'resources/list',
    description: 'List this server’s resources.',
    inputSchema: { properties: { cursor: { type: 'string', description: 'The nextCursor of the previous page.' } } },
  },
  {
    name: 'resources_read',
    method: 'resources/read',
    description: 'Read one of this server’s resources.',
    inputSchema: { properties: { uri: { type: 'string' } }, required: ['uri'] },
  },
];

function passes({ include = ['*'], exclude = [] }: ServerSettings['toolFilter'], name: string): boolean {
  const matches = (pattern: string): boolean => matchesWildcards(pattern, name);
  return include.some(matches) && !exclude.some(matches);
}

function toEntry(name: string, tool: ListedTool & Partial<Pick<Request, 'method'>>): Entry {
  if (tool.execution?.taskSupport === 'required') throw new Error('it runs only as a task');
  const { parameters, restore } = portableArguments(tool.inputSchema);
  const { method } = tool;
  return {
    name,
    description: excerpt(tool.description || tool.title || tool.name, MAX_DESCRIPTION_CHARS),
    parameters,
    request: (args) =>
      method
        ? { method, params: args }
        : { method: 'tools/call', params: { name: tool.name, arguments: restore(args) } },
  };
}

/** The entries are sorted, so that a server that lists in another order after a restart costs no cache. */
export function catalogueOf(
  { tools, hasResources }: { tools: readonly ListedTool[]; hasResources: boolean },
  prefix: string,
  filter: ServerSettings['toolFilter'],
): Catalogue {
  const byName = new Map([...(hasResources ? RESOURCE_TOOLS : []), ...tools].map((tool) => [tool.name, tool]));
  const catalogue: Catalogue = { entries: [], leftOut: [] };
  for (const [own, name] of nameTools(prefix, [...byName.keys()])) {
    const tool = byName.get(own);
    if (!tool || !passes(filter, own)) continue;
    try {
      catalogue.entries.push(toEntry(name, tool));
    } catch (error) {
      catalogue.leftOut.push(`${name} (${messageOf(error)})`);
    }
  }
  catalogue.entries.sort((a, b) => (a.name < b.name ? -1 : 1));
  return catalogue;
}
