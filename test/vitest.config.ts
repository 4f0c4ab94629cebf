import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

// A folder in which another version of the AI SDK is installed.
const aiSdk = process.env.THREADKEEP_AI_SDK;
const alias = (aiSdk ? ['ai', '@ai-sdk/openai-compatible'] : []).map((name) => ({
  find: new RegExp(`^${name}$`),
  replacement: `${aiSdk}/node_modules/${name}/dist/index.js`,
}));

export default defineConfig({
  resolve: { alias },
  test: {
    testTimeout: 60_000,
    // Files share a worker's loaded packages and tokenizer, so each test must undo what it changes.
    isolate: false,
    // Many tests wait for other processes, so even two cores keep three workers busy.
    maxWorkers: Math.max(3, availableParallelism()),
    // Each test builds a kernel and drops it. With room for that, little of it is copied.
    execArgv: ['--min-semi-space-size=32'],
    // Node loads the built packages itself, as it does for users.
    server: { deps: { external: [/\/dist\//] } },
  },
});
