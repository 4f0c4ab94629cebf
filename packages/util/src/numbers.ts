/** A whole number with its thousands apart, as in `12,345`. */
export const formatCount = (value: number): string => Math.round(value).toLocaleString('en-US');

export const sumOf = <Item>(items: readonly Item[], amountOf: (item: Item) => number): number =>
  items.reduce((sum, item) => sum + amountOf(item), 0);

/** For ids that are whole numbers too large for a double. */
export const compareIds = (first: string, second: string): number => Number(BigInt(first) - BigInt(second));
