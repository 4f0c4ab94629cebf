// What changes in a caller's request on its way to a provider that speaks the same API.
import { ChatAnswer, type Gatherer, MessagesAnswer, ResponsesAnswer } from '@threadkeep/formats/wire';
import type { Blame, RelayCall } from '@threadkeep/sdk';
import { fieldsOf, type JsonObject } from '@threadkeep/util';
import { maxTokensField } from '../apis/adapter.js';
import { versioned } from '../config/providers.js';
import type { Target } from '../config/target.js';
import type { Feature } from '../learned/store.js';

interface Prepared {
  url: string;
  fields: JsonObject;
  answer: Gatherer;
}

/** OpenAI's newer models refuse chat completions only when they are to reason and have tools. */
const kindOfCall = ({ body, request }: RelayCall): Feature =>
  `relayed chat completions ${request.tools.length > 0 ? 'with' : 'without'} tools${body.reasoning_effort === 'none' ? ', with no reasoning' : ''}`;

/** A stream reports its usage only if it is asked to. */
const lacksUsage = ({ body }: RelayCall): boolean =>
  body.stream === true && fieldsOf(body.stream_options).include_usage !== true;

/** Whether the model takes this call as it is. OpenAI's own server takes chat completions too. */
export function isTaken(
  call: RelayCall,
  { provider: { api, isOpenAi } }: Target,
  refused: ReadonlySet<Feature>,
): boolean {
  if (call.api !== 'openai-completions')
    return call.api === api && ['openai-responses', 'anthropic-messages'].includes(api);
  return (api === call.api || (api === 'openai-responses' && isOpenAi)) && !refused.has(kindOfCall(call));
}

export function prepare(call: RelayCall, target: Target, refused: ReadonlySet<Feature>): Prepared {
  const { baseUrl } = target.provider;
  const fields = { ...call.body, model: target.id };
  if (call.api === 'openai-responses') return { url: `${baseUrl}/responses`, fields, answer: new ResponsesAnswer() };
  if (call.api === 'anthropic-messages')
    return { url: `${versioned(baseUrl, 'v1')}/messages`, fields, answer: new MessagesAnswer() };
  return { url: `${baseUrl}/chat/completions`, ...prepareChat(call, target, refused) };
}

function prepareChat(call: RelayCall, target: Target, refused: ReadonlySet<Feature>): Omit<Prepared, 'url'> {
  const { body, request } = call;
  const { provider, compat } = target;
  const fields: JsonObject = { ...body, model: target.id };
  // OpenRouter always reports it.
  const canAsk = compat.supportsUsageInStreaming !== false && !provider.isOpenRouter && !refused.has('stream_options');
  const addsUsage = canAsk && lacksUsage(call);
  if (addsUsage) fields.stream_options = { ...fieldsOf(body.stream_options), include_usage: true };
  if (request.maxOutputTokens && !body.max_tokens && !body.max_completion_tokens)
    fields[maxTokensField(target)] = request.maxOutputTokens;
  return { fields, answer: new ChatAnswer((body.n ?? 1) === 1, addsUsage) };
}

/** What a rejected call should go without. The caller's own fields are the caller's to change. */
export function unsupportedIn(blames: readonly Blame[], call: RelayCall): Feature[] {
  if (call.api !== 'openai-completions') return [];
  if (blames.includes('stream_options') && lacksUsage(call)) return ['stream_options'];
  return blames.includes('chat completions') ? [kindOfCall(call)] : [];
}
