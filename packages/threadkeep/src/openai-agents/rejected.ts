// Media that a provider has rejected would fail every later call, so a tool's result goes on without it.
import { type AgentItem, isCall, isResult, type Part, text } from '@threadkeep/formats/openai-agents';
import { hashOf } from '@threadkeep/util';

const partsOf = ({ output }: AgentItem): Part[] =>
  typeof output === 'string' ? [] : ([output ?? []].flat() as Part[]);
const hasMedia = (item: AgentItem): boolean =>
  item.type === 'function_call_result' && partsOf(item).some((part) => part.text === undefined);

/** The items, with only the text of the last step's results. */
export function withoutNewMedia(items: readonly AgentItem[]): AgentItem[] {
  const lastStep = items.slice(Math.max(0, items.findLastIndex(isCall)));
  const ids = new Set(lastStep.filter(hasMedia).map(({ callId }) => callId));
  return items.map((item) => {
    if (!ids.has(item.callId)) return item;
    // A stored result is known by its call's id, so a changed one needs another.
    const renamed = { ...item, callId: `call_${hashOf(item.callId).slice(0, 24)}` };
    if (!isResult(item)) return renamed;
    const said = partsOf(item).map(
      (part) => part.text ?? '[An image or file, left out after the provider rejected the request]',
    );
    return { ...renamed, output: text(said.join('\n')) };
  });
}
