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
