import { seeded } from './random.js';

/** The lowest and highest value of a 95% interval. */
export type Interval = [low: number, high: number];

const SAMPLES = 1000;

/** How much a statistic depends on the groups that were chosen, and on the items in each. The same on every run. */
export function bootstrap<Item>(groups: readonly (readonly Item[])[], statistic: (items: Item[]) => number): Interval {
  const random = seeded(1);
  const resample = <Each>(all: readonly Each[]): Each[] => all.map(() => random.pick(all));
  const values = Array.from({ length: SAMPLES }, () => statistic(resample(groups).flatMap(resample)));
  values.sort((a, b) => a - b);
  return [values[SAMPLES * 0.025] ?? 0, values[SAMPLES * 0.975 - 1] ?? 0];
}
