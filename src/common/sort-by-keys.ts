/** Ascending by the first key that differs. */
export function sortByKeys<Item>(items: Item[], keysOf: (item: Item) => number[]): Item[] {
  const compare = (a: number[], b: number[]): number => {
    const index = a.findIndex((key, at) => key !== b[at]);
    return index < 0 ? 0 : (a[index] ?? 0) - (b[index] ?? 0);
  };
  return items
    .map((item) => ({ item, keys: keysOf(item) }))
    .sort((a, b) => compare(a.keys, b.keys))
    .map(({ item }) => item);
}
