// Finds the texts in what is about to be stored, and puts back what the `beforeStore` taps make of them.
import type { HookName, Host } from '@threadkeep/sdk';
import { isPlainObject, parseJson } from '@threadkeep/util';

/** Fields whose strings are ids, addresses, kinds or encoded bytes. Changing one would break what refers to it. */
const NOT_TEXT =
  /^(type|role|kind|api|provider|model|format|channel|to|timestamp|data|id|key|signature|burst|sessionName|recallScope)$|(Ids?|_id|Key|Type|Signature|lastTo|\.bytes)$|[eE]ncrypted/;
const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/;
const DATA_URL = /^data:[^,\s]{0,200};base64,/;
const JSON_STRING = /"[^"\\]*(?:\\.[^"\\]*)*"/g;

type Change = (text: string) => string;

/** `free`: someone else's data. `raw`: a platform's event, whose addresses a reply needs. `ours`: anything else. */
type Place = 'ours' | 'free' | 'raw';

function isText(value: string, field: string, place: Place): boolean {
  if (place === 'free' || field === 'text' || field === 'content') return true;
  // No address has a space in it.
  if (place === 'raw') return /^(caption|body|subject|message)$/.test(field) || /\s/.test(value);
  return !NOT_TEXT.test(field) && !UUID.test(value) && !DATA_URL.test(value);
}

/** Not a count of tokens, and not the AI SDK's wrapping of a result. */
const isToolsOwn = (value: unknown): boolean =>
  typeof value === 'object' && !('type' in Object(value) && 'value' in Object(value));

/** Whether a field holds someone else's data, in which any name, string or number may be private. */
const isFreeForm = (holder: Record<string, unknown>, field: string): boolean =>
  ['arguments', 'artifact'].includes(field) ||
  ((field === 'input' || field === 'output') && isToolsOwn(holder[field])) ||
  (field === 'details' && holder.role === 'toolResult') ||
  // What an app hands over of its UI messages.
  (field === 'metadata' && 'parts' in holder) ||
  (field === 'data' && String(holder.type).startsWith('data-'));

function placeOf(holder: Record<string, unknown>, field: string, around: Place): Place {
  if (around !== 'ours') return around;
  return field === 'raw' ? 'raw' : isFreeForm(holder, field) ? 'free' : 'ours';
}

/** Gives back the very object wherever nothing in it has changed, since callers tell by that what to keep. */
function mapTexts(value: unknown, change: Change, field = '', place: Place = 'ours'): unknown {
  if (typeof value === 'string') return isText(value, field, place) ? change(value) : value;
  if (typeof value === 'number' && place === 'free') {
    const text = change(String(value));
    return text === String(value) ? value : text;
  }
  if (Array.isArray(value)) {
    const items = value.map((item) => mapTexts(item, change, field, place));
    return items.every((item, index) => Object.is(item, value[index])) ? value : items;
  }
  if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value)) return value;
  if (!isPlainObject(value)) {
    // An instance of a class is stored as its JSON.
    const json: unknown = JSON.parse(JSON.stringify(value));
    const changed = mapTexts(json, change, field, place);
    return changed === json ? value : changed;
  }
  const fields = Object.entries(value).map(([name, each]): [string, unknown] => [
    place === 'free' ? change(name) : name,
    mapTexts(each, change, name, placeOf(value, name, place)),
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
