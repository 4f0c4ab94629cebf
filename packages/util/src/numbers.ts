/** A whole number with its thousands apart, as in `12,345`. */
export const formatCount = (value: number): string => Math.round(value).toLocaleString('en-US');

export const sumOf = <Item>(items: readonly Item[], amountOf: (item: Item) => number): number =>
  items.reduce((sum, item) => sum + amountOf(item), 0);

/** For ids that are whole numbers too large for a double. */
export const compareIds = (first: string, second: string): number => Number(BigInt(first) - BigInt(second));

/** `one`, with each of its numbers raised by the number in the same place of `other`. It adds up usage in any API's shape. */
export function addUp<Counts>(one: Counts, other: unknown): Counts {
  if (typeof one === 'number') return (typeof other === 'number' ? one + other : one) as Counts;
  if (typeof one !== 'object' || one === null) return one;
  const sums = Object.entries(one).map(([key, each]) => [key, addUp(each, Reflect.get(Object(other) as object, key))]);
  return Object.assign(Array.isArray(one) ? [] : {}, Object.fromEntries(sums)) as Counts;
}
