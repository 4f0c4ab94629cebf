import type { EmbeddingModelV3 } from '@ai-sdk/provider';
import { type EmbeddingRequest, ModelError } from '@threadkeep/sdk';
import { diagnose, Failure, toModelError } from '../call/failure.js';
import { versioned } from '../config/providers.js';
import type { Target } from '../config/target.js';
import type { ModelsApi } from '../settings.js';
import { connection } from './adapter.js';
import { checkCallable } from './registry.js';

async function embeddingModel(target: Target): Promise<EmbeddingModelV3> {
  // A redirect would take the key and the texts to a host that nobody configured.
  const settings = connection(target, (url, init) => fetch(url, { ...init, redirect: 'manual' }));
  const { api, baseUrl } = target.provider;
  if (api === 'google-generative-ai') {
    const { createGoogleGenerativeAI } = await import('@ai-sdk/google');
    return createGoogleGenerativeAI({ ...settings, baseURL: versioned(baseUrl, 'v1beta') }).embeddingModel(target.id);
  }
  if (api === 'openai-completions' || api === 'openai-responses') {
    const { createOpenAICompatible } = await import('@ai-sdk/openai-compatible');
    return createOpenAICompatible({ ...settings, name: 'server' }).embeddingModel(target.id);
  }
  throw new ModelError(
    'invalid_request',
    `${target.name} uses the API "${api}", which has no embeddings; choose a model of an OpenAI-compatible or Gemini provider.`,
  );
}

/** One request, with no second attempt: a search does without, and indexing comes back later. */
export async function embed(
  api: ModelsApi,
  target: Target,
  { texts, purpose }: EmbeddingRequest,
  signal?: AbortSignal,
): Promise<number[][]> {
  const model = await embeddingModel(target);
  checkCallable(target);
  try {
    const { embeddings } = await model.doEmbed({
      values: texts.map((text) => text.toWellFormed()),
      abortSignal: signal,
      providerOptions: { google: { taskType: purpose === 'query' ? 'RETRIEVAL_QUERY' : 'RETRIEVAL_DOCUMENT' } },
    });
    const size = embeddings[0]?.length;
    if (embeddings.length !== texts.length || embeddings.some(({ length }) => length === 0 || length !== size))
      throw new Failure('overloaded', 'the answer did not have one vector of one size for each text');
    return embeddings;
  } catch (error) {
    signal?.throwIfAborted();
    throw toModelError(diagnose(error, target, api.clock.now()), target, (text) => api.redact(text));
  }
}
