import type { LoopSession } from '@threadkeep/sdk';

type Arguments = Record<string, unknown>;

/** A Standard Schema that gives its JSON Schema, which both majors of the AI SDK take. */
export interface ToolSchema {
  readonly '~standard': {
    readonly version: 1;
    readonly vendor: string;
    readonly types?: { readonly input: Arguments; readonly output: Arguments };
    validate(value: unknown): { value: Arguments };
    readonly jsonSchema: { input(): Arguments; output(): Arguments };
  };
}

/** An ordinary AI SDK tool. */
export interface RecallTool {
  description: string;
  inputSchema: ToolSchema;
  execute(input: Arguments, options?: { toolCallId?: string; abortSignal?: AbortSignal }): Promise<string>;
}

/** The tool itself checks its arguments, and tells the model what is wrong. */
function schemaOf(parameters: Arguments): ToolSchema {
  const copy = (): Arguments => structuredClone(parameters);
  const validate = (value: unknown): { value: Arguments } => ({ value: value as Arguments });
  return { '~standard': { version: 1, vendor: 'threadkeep', validate, jsonSchema: { input: copy, output: copy } } };
}

/**
 * `recall_search` and `recall_read`, with which the model finds, word for word, what was compacted out of this session.
 * @example
 * await generateText({ model, messages, tools: { ...yourTools, ...recallTools(session) }, stopWhen: stepCountIs(5) });
 */
export function recallTools(session: LoopSession): Record<string, RecallTool> {
  const tools = session.recallTools().map((tool): [string, RecallTool] => [
    tool.name,
    {
      description: tool.description,
      inputSchema: schemaOf(tool.parameters),
      execute: (input, options) => tool.run(input, { callId: options?.toolCallId, signal: options?.abortSignal }),
    },
  ]);
  return Object.fromEntries(tools);
}
