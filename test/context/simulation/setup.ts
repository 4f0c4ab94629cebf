import { DEADLINE_SECONDS } from './stalls.js';

/** The options of each strict double. The product picks its rules by the model's name. */
export const WIRES = {
  openai: { api: 'openai-completions' },
  anthropic: { api: 'anthropic-messages' },
  gemini: { api: 'google-generative-ai' },
  mistral: { api: 'openai-completions', rules: 'mistral' },
  bedrock: { api: 'anthropic-messages', rules: 'bedrock' },
};

/** HTTP and large windows are slow, so only some seeds have them. Any 30 seeds in a row meet every double. */
export function firstSetup(seed, random) {
  const dialect = seed % 6 === 0 ? Object.keys(WIRES)[(seed / 6) % 5] : 'scripted';
  const setup = drawSetup(random, dialect);
  return { ...setup, window: { 1: 200_000, 50: 128_000, 75: 64_000 }[seed % 101] ?? setup.window };
}

/** What an operator might change the config to. The history then meets another window, and another API. */
export const nextSetup = ({ dialect }, random) =>
  drawSetup(random, dialect === 'scripted' ? dialect : random.pick(Object.keys(WIRES)));

function drawSetup(random, dialect) {
  const window = Number(random.weighted({ 4096: 55, 6000: 15, 8192: 20, 16384: 7, 32768: 3 }));
  const rotates = random.chance(0.5);
  return {
    dialect,
    window,
    /** How the model's count compares with the product's. */
    countScale: random.pick([1, 1.03]),
    /** The share of summaries and flushes that go wrong. */
    trouble: random.pick([0, 0, 0.1, 0.3, 0.9]),
    compaction: {
      mode: random.pick(['default', 'safeguard']),
      provider: random.pick([undefined, undefined, undefined, undefined, 'plugin', 'extractive']),
      keepRecentTokens: random.pick([undefined, undefined, 500]),
      notifyUser: random.chance(0.3),
      truncateAfterCompaction: rotates,
      maxActiveTranscriptBytes: rotates && random.chance(0.3) ? window * 4 : 0,
    },
  };
}

export function configFor({ dialect, compaction }, server) {
  return {
    ...(server && { models: { providers: { [dialect]: server.providerConfig } } }),
    agents: {
      defaults: { model: `${dialect}/test`, compaction: { ...compaction, timeoutSeconds: DEADLINE_SECONDS.summary } },
    },
    plugins: {
      entries: {
        models: { config: { retries: 0 } },
        'memory-flush': { config: { timeoutSeconds: DEADLINE_SECONDS.flush } },
      },
    },
  };
}
