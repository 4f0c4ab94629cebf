import { messageOf } from '@threadkeep/sdk';
import { type AgentsSession, runsOf } from './session.js';

/** An ordinary function tool of the Agents SDK. */
export interface RecallTool {
  type: 'function';
  name: string;
  description: string;
  parameters: { type: 'object'; properties: Record<string, object>; required: string[]; additionalProperties: true };
  strict: false;
  invoke(
    context: unknown,
    input: string,
    details?: { signal?: AbortSignal; toolCall?: { callId: string } },
  ): Promise<string>;
  needsApproval(): Promise<boolean>;
  isEnabled(): Promise<boolean>;
}

/**
 * `recall_search` and `recall_read`, with which the model finds, word for word, what was compacted out of this session.
 * @example
 * const agent = new Agent({ name: 'Assistant', tools: [...yourTools, ...recallTools(session)] });
 */
export function recallTools(session: AgentsSession): RecallTool[] {
  return runsOf(session)
    .session.recallTools()
    .map((tool) => ({
      type: 'function',
      name: tool.name,
      description: tool.description,
      parameters: { type: 'object', properties: {}, required: [], ...tool.parameters, additionalProperties: true },
      strict: false,
      async invoke(_context, input, details) {
        try {
          return await tool.run(JSON.parse(input || '{}') as Record<string, unknown>, {
            callId: details?.toolCall?.callId,
            signal: details?.signal,
          });
        } catch (error) {
          // The SDK ends the run if a tool throws, and the model can mend its arguments.
          return `Error: ${messageOf(error)}`;
        }
      },
      needsApproval: async () => false,
      isEnabled: async () => true,
    }));
}
