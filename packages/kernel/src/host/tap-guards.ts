// These hooks protect something, so a result that cannot be understood is a failure, and never a pass.
import type { Plugin, Tap, ToolUse } from '@threadkeep/sdk';
import { isPlainObject, mapLeaves } from '@threadkeep/util';

export function guardStoreTap(_plugin: Plugin, tap: Tap<'beforeStore'>): Tap<'beforeStore'> {
  return async (given, context) => {
    const count = given.texts.length;
    const result = await tap(given, context);
    const texts: unknown = result === undefined ? given.texts : result?.texts;
    if (Array.isArray(texts) && texts.length === count && texts.every((text) => typeof text === 'string'))
      return { texts };
    throw new Error('it must return { texts } with one string for each that it was given, or nothing');
  };
}

export function guardModelCallTap(_plugin: Plugin, tap: Tap<'beforeModelCall'>): Tap<'beforeModelCall'> {
  return async (call) => {
    const result = await tap(call);
    if (result === undefined || (typeof result?.stop === 'string' && result.stop.trim())) return result;
    throw new Error('it must return { stop } with the reason, or nothing');
  };
}

const TOOL_USE_TYPES = { name: 'string', arguments: 'object', run: 'function', refuse: 'string', hold: 'string' };

const isToolUseField = ([name, value]: [string, unknown]): boolean =>
  (name === 'hold' && value === false) || (value !== null && typeof value === Reflect.get(TOOL_USE_TYPES, name));

/** A tap returns only what it changes. The first refusal is final. */
export function guardToolTap(_plugin: Plugin, tap: Tap<'aroundTool'>): Tap<'aroundTool'> {
  return async (given, context) => {
    if (given.refuse !== undefined) return undefined;
    // A change in place must not reach the stored call.
    const use = { ...given, arguments: mapLeaves(given.arguments) as ToolUse['arguments'] };
    const result: unknown = await tap(use, context);
    if (result === undefined) return use;
    const changes = isPlainObject(result) && Object.entries(result).filter(([, value]) => value !== undefined);
    if (changes && changes.every(isToolUseField)) return { ...use, ...Object.fromEntries(changes) };
    throw new Error('it must return { arguments }, { run }, { refuse: reason }, { hold: question } or nothing');
  };
}
