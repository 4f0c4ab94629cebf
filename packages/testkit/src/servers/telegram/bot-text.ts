const MAX_LENGTH = 4096;
const MAX_ENTITIES = 100;
const TYPES = [
  'bold',
  'italic',
  'underline',
  'strikethrough',
  'spoiler',
  'blockquote',
  'code',
  'pre',
  'text_link',
  'text_mention',
];

/** A formatted stretch of a message, in UTF-16 units. */
export interface Entity {
  type: string;
  offset: number;
  length: number;
  url?: string;
  language?: string;
}

interface Text {
  text?: string;
  parse_mode?: string;
  entities?: Entity[];
}

export class BotRefusal extends Error {
  constructor(
    description: string,
    readonly code: number = 400,
    readonly parameters?: object,
  ) {
    super(code === 400 ? `Bad Request: ${description}` : description);
  }
}

export function refuse(description: string): never {
  throw new BotRefusal(description);
}

function checkEntity({ type, offset, length, url = '' }: Entity, text: string): void {
  if (!TYPES.includes(type)) refuse("can't parse entities: unsupported type");
  if (offset < 0 || length <= 0 || offset + length > text.length) refuse('ENTITY_BOUNDS_INVALID');
  if (!text.slice(offset, offset + length).isWellFormed())
    refuse("can't parse entities: entity ends in the middle of a UTF-16 symbol");
  if (type === 'text_link' && !URL.canParse(url)) refuse(`entity URL '${url}' is invalid: Wrong HTTP URL`);
}

export function checkText({ text = '', parse_mode: markup, entities = [] }: Text): string {
  if (!text.isWellFormed()) refuse('strings must be encoded in UTF-8');
  if (markup && /[<*_[]/.test(text)) refuse("can't parse entities");
  if (!text.trim()) refuse('message text is empty');
  if (Array.from(text).length > MAX_LENGTH) refuse('message is too long');
  if (entities.length > MAX_ENTITIES) refuse('ENTITIES_TOO_LONG');
  for (const entity of entities) checkEntity(entity, text);
  return text.trim();
}

/** Whom a message would notify in a group: names outside code, and links to users. */
export function mentionsIn({ text = '', entities = [] }: Text): string[] {
  const isCode = (at: number): boolean =>
    entities.some(({ type, offset, length }) => ['code', 'pre'].includes(type) && offset <= at && at < offset + length);
  const names = [...text.matchAll(/(?<![\p{L}\p{N}_])@\w{4,}/gu)].filter(({ index }) => !isCode(index));
  const links = entities.filter(({ type, url }) => type === 'text_mention' || url?.startsWith('tg:'));
  return [...names.map(([name]) => name), ...links.map(({ type, url }) => url ?? type)];
}
