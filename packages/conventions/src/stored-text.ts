// Finds the texts in what is about to be stored, and puts back what the `beforeStore` taps make of them.
import type { HookName, Host } from '@threadkeep/sdk';
import { isPlainObject, parseJson } from '@threadkeep/util';

/** Fields whose strings are ids, addresses, kinds or encoded bytes. Changing one would break what refers to it. */
const NOT_TEXT =
  /^(type|role|kind|api|provider|model|format|channel|to|timestamp|data|id|key|signature|sessionName|recallScope)$|(Ids?|_id|Key|Type|Signature|lastTo|\.bytes)$|[eE]ncrypted/;
const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/;
const DATA_URL = /^data:[^,\s]{0,200};base64,/;
const JSON_STRING = /"[^"\\]*(?:\\.[^"\\]*)*"/g;

type Change = (text: string) => string;

function isText(value: string, field: string): boolean {
  if (field === 'text' || field === 'content') return true;
  return !NOT_TEXT.test(field) && !UUID.test(value) && !DATA_URL.test(value);
}

/** Whether a field holds someone else's data, in which any name, string or number may be private. */
const isFreeForm = (holder: Record<string, unknown>, field: string): boolean =>
  ['arguments', 'artifact', 'raw'].includes(field) ||
  (field === 'details' && holder.role === 'toolResult') ||
  // What an app hands over of its UI messages.
  (field === 'metadata' && 'parts' in holder) ||
  (field === 'data' && String(holder.type).startsWith('data-'));

/** Gives back the very object wherever nothing in it has changed, since callers tell by that what to keep. */
function mapTexts(value: unknown, change: Change, field = '', isFree = false): unknown {
  if (typeof value === 'string') return isFree || isText(value, field) ? change(value) : value;
  if (typeof value === 'number' && isFree) {
    const text = change(String(value));
    return text === String(value) ? value : text;
  }
  if (Array.isArray(value)) {
    const items = value.map((item) => mapTexts(item, change, field, isFree));
    return items.every((item, index) => Object.is(item, value[index])) ? value : items;
  }
  if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value)) return value;
  if (!isPlainObject(value)) {
    // An instance of a class is stored as its JSON.
    const json: unknown = JSON.parse(JSON.stringify(value));
    const changed = mapTexts(json, change, field, isFree);
    return changed === json ? value : changed;
  }
  const fields = Object.entries(value).map(([name, each]): [string, unknown] => [
    isFree ? change(name) : name,
    mapTexts(each, change, name, isFree || isFreeForm(value, name)),
  ]);
  if (fields.every(([name, each]) => Object.hasOwn(value, name) && Object.is(each, value[name]))) return value;
  const changed = Object.fromEntries(fields);
  // The signature is for the old reasoning, and may hold it.
  if (changed.thinking !== value.thinking) delete changed.thinkingSignature;
  return changed;
}

/** The strings with escapes in texts that are JSON, such as a tool's result. After `\n`, a secret would not look like a word of its own. */
function mapEscaped(value: unknown, change: Change): unknown {
  return mapTexts(value, (text) => {
    if (!/^\s*[[{]/.test(text) || !text.includes('\\') || parseJson(text) === undefined) return text;
    return text.replace(JSON_STRING, (literal) => {
      if (!literal.includes('\\')) return literal;
      const inner = JSON.parse(literal) as string;
      const changed = change(inner);
      return changed === inner ? literal : JSON.stringify(changed);
    });
  });
}

/** Whether any plugin taps a hook, for a caller that can save work if none does. */
export const isTapped = (host: Pick<Host, 'plugins'>, hook: HookName): boolean =>
  host.plugins().some(({ hooks }) => hooks.includes(hook));

/**
 * A JSON value as the `beforeStore` taps leave its texts. Sessions and the queue do this themselves; call it for
 * what a plugin keeps elsewhere.
 * @example
 * await api.use('records').appendLog('feedback', await asStored(api, route.key, { text }));
 */
export async function asStored<Value>(
  host: Pick<Host, 'plugins' | 'call'>,
  sessionKey: string,
  value: Value,
): Promise<Value> {
  if (!isTapped(host, 'beforeStore')) return value;
  const pass = async (given: unknown, map: typeof mapEscaped): Promise<unknown> => {
    const found = new Set<string>();
    map(given, (text) => {
      if (text) found.add(text);
      return text;
    });
    if (found.size === 0) return given;
    const { texts } = await host.call('beforeStore', { texts: [...found] }, { sessionKey });
    const changed = new Map([...found].map((text, index) => [text, texts[index]]));
    return map(given, (text) => changed.get(text) ?? text);
  };
  return (await pass(await pass(value, mapEscaped), mapTexts)) as Value;
}
