import type { ToolResultMessage } from '@threadkeep/sdk';
import { textOf } from '@threadkeep/transcript';

/** Stamps and errors are short. A longer result is data, in which any change counts. */
const SHORT_RESULT_CHARS = 2000;
const ERROR_TEXT = /^\W*(\w*error:|error \d|rate.?limit|too many requests)/i;
const PROGRESS = /progress|percent|\d ?%/i;
/** What differs between two answers that say the same. */
const STAMPS = [
  /\b(?:x-)?(?:req|request|trace|correlation|span)[ _-]?id\W{1,4}[\w.-]+/gi,
  /"(?:ts|time|timestamp|now|(?:checked|fetched|updated|server)_?(?:at|time))": ?(?:"[^"]*"|[\d.]+)/gi,
  /\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.]*/g,
];

function isErrorJson(text: string): boolean {
  try {
    const { error, errors, isError, ok, success, status } = JSON.parse(text) as Record<string, unknown>;
    const hasErrors = Array.isArray(errors) && errors.length > 0;
    return Boolean(error || isError) || hasErrors || ok === false || success === false || status === 'error';
  } catch {
    return false;
  }
}

/** Many tools return their error as an ordinary result. */
export function isFailure(result: ToolResultMessage): boolean {
  if (result.isError) return true;
  const text = textOf(result);
  return text.length <= SHORT_RESULT_CHARS && !PROGRESS.test(text) && (ERROR_TEXT.test(text) || isErrorJson(text));
}

/** A short text without its times and request ids, unless they are all that it says, as with a clock. */
function withoutStamps(text: string): string {
  if (text.length > SHORT_RESULT_CHARS) return text;
  const rest = STAMPS.reduce((left, stamp) => left.replace(stamp, ''), text);
  return /\p{L}{2}/u.test(rest) ? rest : text;
}

/** What a result tells the model. A failure's text is left out, because it often holds a time or a request id. */
export function outcomeOf(result: ToolResultMessage): unknown {
  if (isFailure(result)) return 'failed';
  return result.content.map((block) => (block.type === 'text' ? withoutStamps(block.text) : block));
}
