import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    testTimeout: 60_000,
    // Files share a worker's loaded packages and tokenizer, so each test must undo what it changes.
    isolate: false,
    // Many tests wait for other processes, so even two cores keep three workers busy.
    maxWorkers: Math.max(3, availableParallelism()),
    // Node loads the built packages itself, as it does for users.
    server: { deps: { external: [/\/dist\//] } },
  },
});
