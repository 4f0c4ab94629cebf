import { networkInterfaces } from 'node:os';

/** Fails unless this process has a network of its own, in which nothing listens but what the tests start. */
export function requireLoopbackOnly() {
  const names = Object.keys(networkInterfaces());
  if (names.join() === 'lo') return;
  throw new Error(
    `This test runs only in a loopback-only network namespace, and the interfaces are [${names}]. Use .ci/openclaw.`,
  );
}
