import { isObject, type JsonObject } from '@threadkeep/util';

const BLOCK_STRINGS = new Map<unknown, string[]>([
  ['text', ['text']],
  ['thinking', ['thinking']],
  ['image', ['data', 'mimeType']],
  ['toolCall', ['id', 'name']],
  ['providerTool', ['id', 'name']],
]);

function isBlock(block: unknown): boolean {
  return (
    isObject(block) && (BLOCK_STRINGS.get(block.type) ?? ['type']).every((name) => typeof block[name] === 'string')
  );
}

function mendContent(holder: JsonObject, mayBeString: boolean): JsonObject {
  const { content } = holder;
  if (typeof content === 'string') {
    return mayBeString ? holder : { ...holder, content: [{ type: 'text', text: content }] };
  }
  if (Array.isArray(content) && content.every(isBlock)) return holder;
  return { ...holder, content: [content].flat().filter(isBlock) };
}

function mendMessage(message: unknown): JsonObject | undefined {
  if (!isObject(message) || typeof message.role !== 'string') return undefined;
  switch (message.role) {
    case 'user':
    case 'custom':
    case 'hookMessage':
      return mendContent(message, true);
    case 'assistant':
    case 'toolResult':
      return mendContent(message, false);
    case 'branchSummary':
    case 'compactionSummary':
      return typeof message.summary === 'string' ? message : undefined;
    default:
      return message;
  }
}

/** Gives a record the shape that code relies on: the same object if it has it, undefined if it cannot be given it. */
export function mend(record: unknown): JsonObject | undefined {
  if (!isObject(record) || typeof record.type !== 'string') return undefined;
  switch (record.type) {
    case 'session':
      return typeof record.id === 'string' ? record : undefined;
    case 'message': {
      const message = mendMessage(record.message);
      return message && (message === record.message ? record : { ...record, message });
    }
    case 'custom_message':
      return mendContent(record, true);
    case 'context_edit': {
      const replacement = isObject(record.replacement) ? mendContent(record.replacement, true) : null;
      return replacement === record.replacement ? record : { ...record, replacement };
    }
    case 'compaction':
    case 'branch_summary':
      return typeof record.summary === 'string' ? record : undefined;
    default:
      return record;
  }
}
