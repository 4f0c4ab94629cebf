/** A source of choices that is the same on every run. */
export interface Random {
  /** A whole number from 0 up to `limit`, exclusive. */
  below(limit: number): number;
  pick<Item>(items: readonly Item[]): Item;
}

/** The Park–Miller generator. */
export function seeded(seed: number): Random {
  const modulus = 2 ** 31 - 1;
  let state = 1 + ((seed * 2_654_435) % (modulus - 1));
  const below = (limit: number): number => {
    state = (state * 48_271) % modulus;
    return Math.floor((state / modulus) * limit);
  };
  return { below, pick: <Item>(items: readonly Item[]) => items[below(items.length)] as Item };
}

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
