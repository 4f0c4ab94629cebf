import { test } from 'vitest';

/** .ci/run sets this, and then every sweep is played in full. Without it, each plays a fixed sample. */
export const isExhaustive = Boolean(process.env.THREADKEEP_EXHAUSTIVE);

/** How far a sweep steps from one case to the next. Being prime, it does not keep to one place in a cycle of writes. */
export const STRIDE = isExhaustive ? 1 : 7;

/** A test that plays a long conversation or starts the command many times, among quick ones that share its set-up. */
export const longTest = test.runIf(isExhaustive);
