// OpenRouter's `reasoning_details`: the signed reasoning of the model behind it, which must be sent back.
import { type Detail, ENCRYPTED_DETAIL, NO_SIGNATURE } from '@threadkeep/formats';
import type { AssistantMessage } from '@threadkeep/sdk';
import { toolCalls } from '@threadkeep/transcript';
import { parseObject } from '@threadkeep/util';
import type { Target } from '../config/target.js';
import { type Block, isFromModel } from './adapter.js';

const GEMINI_FORMAT = 'google-gemini-v1';

/** They go in the signature of a thinking block, so that they are dropped whenever the thinking is. */
export function storeDetails(content: Block[], details: Detail[]): void {
  const thinkingSignature = JSON.stringify({ reasoning_details: details });
  const thought = content.find((block) => block.type === 'thinking');
  if (thought) thought.thinkingSignature = thinkingSignature;
  else content.unshift({ type: 'thinking', thinking: '', thinkingSignature });
}

function storedIn(block: Block): Detail[] {
  if (block.type === 'text' || block.type === 'providerTool') return [];
  if (block.type === 'toolCall') {
    // pi keeps a call's detail on the call.
    const detail = parseObject(block.thoughtSignature ?? '');
    return detail?.type === ENCRYPTED_DETAIL ? [detail] : [];
  }
  const details = parseObject(block.thinkingSignature ?? '')?.reasoning_details;
  return Array.isArray(details) ? details : [];
}

/** Claude refuses reasoning that was cut off before its signature. */
const isUsable = ({ format, signature, data }: Detail): boolean =>
  !format?.startsWith('anthropic') || Boolean(signature || data);

export function detailsToSend(message: AssistantMessage, target: Target): Detail[] {
  const details = isFromModel(message, target) ? message.content.flatMap(storedIn).filter(isUsable) : [];
  const ids = toolCalls(message).map((call) => call.id);
  if (ids.length === 0 || !target.provider.isOpenRouter || target.traits.passesBack !== 'call signatures')
    return details;
  if (!details.some(({ type }) => type === ENCRYPTED_DETAIL)) {
    return [...details, { type: ENCRYPTED_DETAIL, id: ids[0], data: NO_SIGNATURE, format: GEMINI_FORMAT, index: 0 }];
  }
  // A signature is matched to its call by id, and hygiene may have renamed the call.
  return details.map((detail) =>
    detail.type === ENCRYPTED_DETAIL && detail.id && !ids.includes(detail.id) ? { ...detail, id: ids[0] } : detail,
  );
}
