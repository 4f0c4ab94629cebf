// What a client asks of its answer, under the names of chat completions, for a model that speaks another API.
import { type AnswerSettings, z } from '@threadkeep/sdk';
import { fieldsOf, objectsIn, stringOf } from '@threadkeep/util';
import type { Body } from './apis/api.js';
import { untranslatable } from './errors.js';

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

export function settingsOf(body: Body): AnswerSettings {
  const { data, error } = settingFields.safeParse(body);
  if (!data) throw untranslatable(body, `this value of ${error.issues[0]?.path.join('.')}`);
  const { tool_choice: choice, response_format: format } = data;
  const stop = [data.stop ?? []].flat().filter(Boolean);
  const functions = objectsIn(body.tools).map((tool) => fieldsOf(tool.function));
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
