/** A seeded source of choices (mulberry32). */
export function seeded(seed) {
  let state = Math.imul(seed, 0x9e3779b1);
  const next = () => {
    state = (state + 0x6d2b79f5) | 0;
    let bits = Math.imul(state ^ (state >>> 15), state | 1);
    bits ^= bits + Math.imul(bits ^ (bits >>> 7), bits | 61);
    return ((bits ^ (bits >>> 14)) >>> 0) / 2 ** 32;
  };
  const between = (low, high) => Math.floor(low + next() * (high - low + 1));
  return {
    between,
    chance: (share) => next() < share,
    pick: (items) => items[between(0, items.length - 1)],
    /** A key of `weights`, in proportion to its value. */
    weighted(weights) {
      let left = next() * Object.values(weights).reduce((sum, weight) => sum + weight);
      return Object.keys(weights).find((key) => (left -= weights[key]) < 0);
    },
    /** A source of its own, so that the timing of background work does not shift the others' choices. */
    fork: () => seeded(between(0, 2 ** 31)),
  };
}
