import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    testTimeout: 60_000,
    // Node loads the built packages itself, as it does for users.
    server: { deps: { external: [/\/dist\//] } },
  },
});
