import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { openThreadkeep } from '@threadkeep/library';
import { onTestFinished } from 'vitest';
import { modelServer } from '../../support/cli.js';
import { tempDir } from '../../support/files.js';
import { isSummaryRequest } from '../../support/kernel.js';
import { structured } from '../../support/summaries.js';

const UNGUARDED = { agents: { defaults: { compaction: { qualityGuard: { enabled: false } } } } };

export async function open(options = {}) {
  const stateDir = options.stateDir ?? tempDir();
  const keep = await openThreadkeep({ config: UNGUARDED, env: {}, log: { write() {} }, ...options, stateDir });
  onTestFinished(() => keep.close({ cancel: true }));
  async function entries(name) {
    const all = [];
    for await (const entry of keep.kernel.use('storage').scan({ key: keep.session(name).key })) all.push(entry);
    return all;
  }
  const stored = async (name) => (await entries(name)).flatMap(({ message }) => message ?? []);
  return { keep, stateDir, entries, stored };
}

/** A strict chat server, and the AI SDK's own model for it. It counts one token for each of `words`. */
export async function provider({ answer = () => 'ok', summarise = () => structured(), ...options } = {}) {
  const server = await modelServer({
    countTokens: (text) => Math.ceil(text.length / 5),
    respond: (request) => (isSummaryRequest(request) ? summarise(request) : answer(request)),
    ...options,
  });
  return {
    server,
    model: createOpenAICompatible({ name: 'double', baseURL: server.providerConfig.baseUrl, includeUsage: true })(
      'test',
    ),
    turns: () => server.requests.filter((request) => !isSummaryRequest(request)),
    summaries: () => server.requests.filter(isSummaryRequest),
  };
}
