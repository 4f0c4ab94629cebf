import { type ToolResultMessage, z } from '@threadkeep/sdk';
import { excerpt } from '@threadkeep/transcript';
import { leavesOf } from '@threadkeep/util';

type Block = ToolResultMessage['content'][number];

const MAX_TEXT_CHARS = 200_000;
const MAX_IMAGES = 10;
const VALUES_COMPARED = 50;

const field = z.string().optional().catch(undefined);
const contents = z.object({ uri: field, mimeType: field, text: field, blob: field });
const block = contents.extend({
  type: field,
  data: field,
  name: field,
  description: field,
  resource: contents.optional(),
});

/** The answer to a call, or to the reading of a resource. It is lenient, since by now the tool has had its effect. */
export const answerSchema = z.object({
  content: z.array(block).nullish(),
  contents: z.array(contents).optional(),
  structuredContent: z.unknown().optional(),
  isError: z.boolean().nullish(),
});

export type Answer = z.output<typeof answerSchema>;

const text = (value: string): Block => ({ type: 'text', text: value });

function fromBytes(what: string, data: string | undefined, mimeType = 'an unknown type'): Block {
  if (data && mimeType.startsWith('image/')) return { type: 'image', data, mimeType };
  return text(`[Not shown: ${what}, ${Buffer.byteLength(data ?? '', 'base64')} bytes of ${mimeType}]`);
}

function fromResource({ uri = 'a resource', mimeType, text: body, blob }: z.output<typeof contents>): Block {
  return body === undefined ? fromBytes(uri, blob, mimeType) : text(`[${uri}]\n${body}`);
}

function fromBlock(given: z.output<typeof block>): Block {
  const { type = 'content', resource, name, uri, description } = given;
  if (type === 'text') return text(given.text ?? '');
  if (type === 'resource_link') return text(`[Resource: ${[name, uri, description].filter(Boolean).join(', ')}]`);
  return resource ? fromResource(resource) : fromBytes(type, given.data, given.mimeType);
}

/** Most servers say the same twice, as content and as data. Some put only a headline in the content. */
function repeatsContent({ content, structuredContent }: Answer): boolean {
  const said = leavesOf(content).join('\n');
  const isSaid = (value: string): boolean => said.includes(value) || said.includes(JSON.stringify(value));
  const values = leavesOf(structuredContent).filter((value) => value !== null);
  return said !== '' && values.slice(0, VALUES_COMPARED).map(String).every(isSaid);
}

/** What the model gets of an answer: its text in one block, then its images. */
export function toResult(
  answer: Answer,
  redact: (text: string) => string,
): Pick<ToolResultMessage, 'content' | 'isError'> {
  const blocks = [...(answer.content ?? []).map(fromBlock), ...(answer.contents ?? []).map(fromResource)];
  const data = answer.structuredContent ?? undefined;
  if (data !== undefined && !repeatsContent(answer)) blocks.push(text(JSON.stringify(data)));

  const images = blocks.filter((each) => each.type === 'image');
  const lines = blocks.flatMap((each) => (each.type === 'text' && each.text ? [each.text] : []));
  if (images.length > MAX_IMAGES) lines.push(`[Not shown: ${images.length - MAX_IMAGES} more images]`);
  const isError = answer.isError === true;
  if (lines.length + images.length === 0)
    lines.push(isError ? 'The tool failed.' : 'The tool ran, and returned nothing.');

  // A result may be a file that the model will write back, so only errors are redacted.
  const whole = isError ? redact(lines.join('\n')) : lines.join('\n');
  const note = whole.length > MAX_TEXT_CHARS ? `\n[Shortened from ${whole.length} characters]` : '';
  const said = whole
    ? [text(excerpt(whole, MAX_TEXT_CHARS, ' [… the middle of this result is left out …] ') + note)]
    : [];
  return { content: [...said, ...images.slice(0, MAX_IMAGES)], isError };
}
