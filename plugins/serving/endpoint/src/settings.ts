import { z } from '@threadkeep/sdk';

export const config = {
  'gateway.endpoint': z.object({
    enabled: z.boolean().default(true).describe('Whether `/sessions/<name>/v1` serves OpenAI’s chat API.'),
    token: z.string().min(1).optional().describe('A token that opens only that.'),
    maxConcurrent: z.int().positive().default(256).describe('Calls at once; more get status 429.'),
    callsPerMinute: z.int().positive().default(12_000).describe('Of all clients together; more get status 429.'),
  }),
  'gateway.http.endpoints.chatCompletions.enabled': z
    .boolean()
    .optional()
    .describe('`false` turns the endpoint off too.'),
};

export type Settings = z.output<(typeof config)['gateway.endpoint']>;
