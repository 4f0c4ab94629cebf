import { demand } from './format.js';
import type { WireApi } from './types.js';

/** How one API is asked for embeddings, and answers. */
interface EmbeddingFormat {
  endpoint: RegExp;
  /** Throws if the real API would refuse the request. */
  read(body: Record<string, unknown>): string[];
  write(vectors: number[][], body: Record<string, unknown>): unknown;
}

const isText = (value: unknown): value is string => typeof value === 'string' && value !== '';

const openAi: EmbeddingFormat = {
  endpoint: /^\/v1\/embeddings$/,
  read({ model, input }) {
    const texts: unknown[] = [input].flat();
    demand(isText(model), 'you must provide a model parameter');
    demand(texts.length > 0 && texts.length <= 2048 && texts.every(isText), "'$.input' is invalid.");
    return texts as string[];
  },
  write: (vectors, { model }) => ({
    object: 'list',
    model,
    data: vectors.map((embedding, index) => ({ object: 'embedding', index, embedding })),
  }),
};

interface GeminiContent {
  content: { parts: { text: unknown }[] };
}

const gemini: EmbeddingFormat = {
  endpoint: /^\/v1beta\/models\/[^/]+:(embedContent|batchEmbedContents)$/,
  read(body) {
    const requests = (body.requests ?? [body]) as GeminiContent[];
    const texts = requests.map(({ content }) => content.parts[0]?.text);
    demand(texts.length <= 100, 'at most 100 requests can be in one batch');
    demand(texts.length > 0 && texts.every(isText), 'contents is not specified');
    return texts as string[];
  },
  write: (vectors, { requests }) =>
    requests ? { embeddings: vectors.map((values) => ({ values })) } : { embedding: { values: vectors[0] } },
};

/** Anthropic has no embeddings. */
export const EMBEDDING_FORMATS: Partial<Record<WireApi, EmbeddingFormat>> = {
  'openai-completions': openAi,
  'openai-responses': openAi,
  'google-generative-ai': gemini,
};
