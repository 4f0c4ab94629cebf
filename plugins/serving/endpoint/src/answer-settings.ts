// What a chat completion asks of its answer, for a model that speaks another API.
import { partsOf, plainPart } from '@threadkeep/formats/openai-chat';
import { type AnswerSettings, HttpError, z } from '@threadkeep/sdk';
import { fieldsOf, stringOf } from '@threadkeep/util';
import type { ChatBody } from './body.js';

const optional = <Schema extends z.ZodType>(schema: Schema): z.ZodType<z.output<Schema> | undefined> =>
  schema.nullish().transform((value) => value ?? undefined);

const jsonSchema = z.object({
  name: optional(z.string()),
  description: optional(z.string()),
  schema: optional(z.record(z.string(), z.unknown())),
  strict: optional(z.boolean()),
});
const settingFields = z.object({
  temperature: optional(z.number()),
  top_p: optional(z.number()),
  top_k: optional(z.int()),
  frequency_penalty: optional(z.number()),
  presence_penalty: optional(z.number()),
  seed: optional(z.int()),
  stop: optional(z.union([z.string(), z.array(z.string())])),
  parallel_tool_calls: optional(z.boolean()),
  tool_choice: optional(
    z.union([z.enum(['auto', 'none', 'required']), z.object({ function: z.object({ name: z.string() }) })]),
  ),
  response_format: optional(
    z.discriminatedUnion('type', [
      z.object({ type: z.enum(['text', 'json_object']) }),
      z.object({ type: z.literal('json_schema'), json_schema: jsonSchema }),
    ]),
  ),
});

/** They change an answer, and no other API has them. A field that is not known at all is ignored, as most servers do. */
const UNTRANSLATABLE = new Set(
  `logit_bias logprobs top_logprobs audio modalities web_search_options function_call grammar json_schema
   structured_outputs guided_json guided_choice guided_regex guided_grammar`.split(/\s+/),
);

const asksNothing = (value: unknown): boolean =>
  !value || (typeof value === 'object' && Object.keys(value).length === 0);

function unsupported({ model }: ChatBody, what: string): HttpError {
  const message = `${model} is not called through chat completions, so it cannot take ${what}.`;
  return new HttpError(400, 'unsupported_parameter', message);
}

/** Refuses what would otherwise be left out of the answer, or of what the model sees, without a word. */
export function checkTranslatable(body: ChatBody): void {
  const { n, messages, tools, functions, modalities } = body;
  if ((n ?? 1) !== 1) throw unsupported(body, 'an n other than 1');
  if (functions?.length || tools?.some((tool) => !tool.function))
    throw unsupported(body, 'tools other than those of type "function"');
  const given = messages.filter(({ role }) => role !== 'assistant');
  if (!given.flatMap(partsOf).every(plainPart))
    throw unsupported(body, 'files, audio or image links; send images as data: URLs');
  const others = { ...body, modalities: JSON.stringify(modalities) === '["text"]' ? undefined : modalities };
  // An empty `web_search_options` turns the search on.
  const [refused] = Object.entries(others).filter(
    ([name, value]) => UNTRANSLATABLE.has(name) && (name === 'web_search_options' ? value : !asksNothing(value)),
  );
  if (refused) throw unsupported(body, `the field ${refused[0]}`);
}

export function settingsOf(body: ChatBody): AnswerSettings {
  const { data, error } = settingFields.safeParse(body);
  if (!data) throw unsupported(body, `this value of ${error.issues[0]?.path.join('.')}`);
  const { tool_choice: choice, response_format: format } = data;
  const stop = [data.stop ?? []].flat().filter(Boolean);
  const functions = (body.tools ?? []).map((tool) => fieldsOf(tool.function));
  return {
    temperature: data.temperature,
    topP: data.top_p,
    topK: data.top_k,
    frequencyPenalty: data.frequency_penalty,
    presencePenalty: data.presence_penalty,
    seed: data.seed,
    stop: stop.length > 0 ? stop : undefined,
    toolChoice: typeof choice === 'object' ? choice.function : choice,
    parallelToolCalls: data.parallel_tool_calls,
    strictTools: functions.filter(({ strict }) => strict === true).map(({ name }) => stringOf(name)),
    responseFormat:
      format?.type === 'json_schema' ? format.json_schema : format?.type === 'json_object' ? {} : undefined,
  };
}
