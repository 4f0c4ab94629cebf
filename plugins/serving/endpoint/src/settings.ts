import { z } from '@threadkeep/sdk';

export const MAX_BODY_BYTES = 64 * 2 ** 20;

export const limits = {
  maxConcurrent: z.int().positive().default(256).describe('Calls at once; more get status 429.'),
  callsPerMinute: z.int().positive().default(12_000).describe('Of all clients together; more get status 429.'),
};

export const config = {
  'gateway.endpoint': z.object({
    enabled: z.boolean().default(true).describe('Whether `/sessions/<name>/v1` serves OpenAI’s and Anthropic’s APIs.'),
    token: z.string().min(1).optional().describe('A token that opens only that.'),
    ...limits,
  }),
  'gateway.http.endpoints.chatCompletions.enabled': z
    .boolean()
    .optional()
    .describe('`false` turns the endpoint off too.'),
};

export type Settings = z.output<(typeof config)['gateway.endpoint']>;
