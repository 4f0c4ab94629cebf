import { demand, demandFields, Rejection } from './format.js';
import { checkSettings, isFromGpt56, type OpenAiSettings } from './openai-models.js';

interface Part {
  type: string;
  text?: string;
  prompt_cache_breakpoint?: unknown;
}

/** The fields of every kind of input item. */
export interface Item {
  type?: string;
  id?: string;
  role?: string;
  phase?: string;
  content?: string | Part[];
  call_id?: string;
  name?: string;
  arguments?: string;
  output?: string | Part[];
  summary?: unknown;
  encrypted_content?: string;
}

export interface ResponsesBody extends OpenAiSettings {
  input: Item[];
  instructions?: string;
  tools?: { type: string; name: string }[];
  max_output_tokens?: number;
  reasoning?: { effort?: string };
  include?: string[];
  store?: boolean;
  stream?: boolean;
}

const FIELDS = `model input instructions tools tool_choice parallel_tool_calls stream stream_options store include
  max_output_tokens reasoning temperature top_p top_logprobs text truncation metadata user safety_identifier service_tier
  prompt_cache_key prompt_cache_options prompt_cache_retention background context_management moderation prompt`;

/** The encrypted content of a reasoning item, which only the model that made it can read. */
export const seal = (model: string, id: string): string => Buffer.from(`${model} ${id}`).toString('base64');

function checkMessage({ role, phase, content = [] }: Item, path: string, model: string): void {
  demand(['user', 'assistant', 'system', 'developer'].includes(role ?? ''), `Invalid value for '${path}.role'.`);
  demand(!phase || role === 'assistant', `Unknown parameter: '${path}.phase'.`);
  demand(['commentary', 'final_answer'].includes(phase ?? 'commentary'), `Invalid value for '${path}.phase'.`);
  const types = role === 'assistant' ? ['output_text', 'refusal'] : ['input_text', 'input_image', 'input_file'];
  for (const { type, prompt_cache_breakpoint: mark } of typeof content === 'string' ? [] : content) {
    demand(types.includes(type), `Invalid value: '${type}'. Supported values are: '${types.join("', '")}'.`);
    demand(!mark || (role !== 'assistant' && isFromGpt56(model)), 'prompt_cache_breakpoint is not supported here');
  }
}

function checkReasoning(
  { id = '', summary, encrypted_content: sealed }: Item,
  next: Item | undefined,
  model: string,
): void {
  if (!sealed)
    throw new Rejection(`Item with id '${id}' not found. Items are not persisted when \`store\` is set to false.`, 404);
  demand(Array.isArray(summary), `Missing required parameter: 'summary' of item '${id}'.`);
  demand(sealed === seal(model, id), `The encrypted content for item ${id} could not be verified.`);
  demand(
    next && (next.role ?? 'assistant') === 'assistant' && next.type !== 'function_call_output',
    `Item '${id}' of type 'reasoning' was provided without its required following item.`,
  );
}

function checkPairing(input: Item[]): void {
  const open = new Set<string>();
  for (const [index, { type, call_id: id = '', name = '' }] of input.entries()) {
    if (type === 'function_call_output') {
      demand(open.delete(id), `No tool call found for function call output with call_id ${id}.`);
    }
    if (type !== 'function_call') continue;
    demand(id.length > 0 && id.length <= 64, `Invalid 'input[${index}].call_id': expected 1 to 64 characters.`);
    demand(/^[\w-]+$/.test(name), `Invalid 'input[${index}].name': string does not match pattern.`);
    open.add(id);
  }
  demand(open.size === 0, `No tool output found for function call ${[...open][0]}.`);
}

export function checkResponses(body: ResponsesBody): void {
  const { model, input, tools = [], max_output_tokens: cap = 16 } = body;
  demandFields(body, FIELDS, (field) => `Unknown parameter: '${field}'.`);

  demand(body.store === false, 'This double keeps nothing: set "store" to false.');
  demand(input.length > 0, "Missing required parameter: 'input'.");
  demand(cap >= 16, "Invalid 'max_output_tokens': integer below minimum value. Expected a value >= 16.");
  for (const [index, { name }] of tools.entries()) demand(name, `Missing required parameter: 'tools[${index}].name'.`);
  checkSettings(body, 'reasoning.effort', body.reasoning?.effort);
  const ids = input.flatMap((item) => item.id ?? []);
  demand(
    new Set(ids).size === ids.length,
    'Duplicate item found. Remove duplicate items from your input and try again.',
  );
  for (const [index, item] of input.entries()) {
    const { type = 'message' } = item;
    if (type === 'message') checkMessage(item, `input[${index}]`, model);
    else if (type === 'reasoning') checkReasoning(item, input[index + 1], model);
    else demand(/^(function_call(_output)?|mcp_call)$/.test(type), `Invalid value for 'input[${index}].type'.`);
  }
  checkPairing(input);
}
