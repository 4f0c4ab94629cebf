import { readFile, realpath } from 'node:fs/promises';
import { JsonArrayNode, type JsonNode, JsonObjectNode, JsonParser, type JsonValueNode } from '@croct/json5-parser';
import writeFileAtomic from 'write-file-atomic';

type Path = readonly (string | number)[];

const NEXT_COMMA = /^((?:\s|\/\/.*\r?\n|\/\*[^]*?\*\/)*),/;

/** The property or element at `path`, and the one before it. */
function locate(node: JsonValueNode, [step, ...rest]: Path): { member?: JsonNode; previous?: JsonNode } {
  if (node instanceof JsonArrayNode)
    return { member: node.elements[Number(step)], previous: node.elements[Number(step) - 1] };
  const properties = node instanceof JsonObjectNode ? node.properties : [];
  const index = properties.findLastIndex(({ key }) => key.toJSON() === step);
  const member = properties[index];
  return member && rest.length > 0 ? locate(member.value, rest) : { member, previous: properties[index - 1] };
}

/** Cuts the text itself, because the parser's own deletion takes neighbouring comments along. */
function without(text: string, path: Path): string {
  const { member, previous } = locate(JsonParser.parse(text), path);
  if (!member) return text;
  const [{ start, end }, gap] = [member.location, previous?.location.end.index ?? 0];
  const isLast = !NEXT_COMMA.test(text.slice(end.index));
  const before =
    text.slice(0, gap) + text.slice(gap, start.index).replace(NEXT_COMMA, isLast && previous ? '$1' : '$&');
  const after = text.slice(end.index).replace(NEXT_COMMA, '$1');
  return (/^[ \t]*\r?\n/.test(after) ? before.replace(/\r?\n[ \t]*$/, '') : before) + after;
}

/** Removes values from the config file, and keeps its comments and layout. */
export async function removeSettings(file: string, paths: readonly Path[]): Promise<void> {
  await writeFileAtomic(await realpath(file), paths.reduce(without, new TextDecoder().decode(await readFile(file))));
}
