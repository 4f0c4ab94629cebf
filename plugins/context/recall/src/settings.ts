import { byteSize, type PluginApi, z } from '@threadkeep/sdk';

const embedding = z.object({
  model: z
    .string()
    .min(1)
    .describe('An embedding model, as `provider/id`. It is sent all history, tool output included, and each query.'),
  agents: z.array(z.string()).optional().describe('Only these agents’ history is sent; all by default.'),
  queryPrefix: z.string().default('').describe('Put before each query, for a model that expects it.'),
  documentPrefix: z.string().default('').describe('Put before each passage of history.'),
  timeoutMs: z
    .int()
    .positive()
    .default(3000)
    .describe('How long a search waits for the model before it goes on by words.'),
});

export const options = z.object({
  embedding: embedding.optional().describe('Turns on search by meaning.'),
  indexDelayMs: z
    .int()
    .nonnegative()
    .max(86_400_000)
    .default(30_000)
    .describe('How long after a change, or a gateway’s start, indexing in the background begins.'),
  maxIndexBytes: byteSize
    .prefault('128mb')
    .pipe(z.int().positive())
    .describe('The largest index that is kept in memory, for a storage that has none of its own.'),
});

export type EmbeddingSettings = z.output<typeof embedding>;
export type RecallApi = PluginApi<Record<never, never>, typeof options>;
