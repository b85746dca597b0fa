/** Ascending by the first key that differs. */
export function sortByKeys<Item>(items: Item[], keysOf: (item: Item) => number[]): Item[] {
  return items
    .map((item) => ({ item, keys: keysOf(item) }))
    .sort((a, b) => a.keys.map((key, index) => key - (b.keys[index] ?? 0)).find(Boolean) ?? 0)
    .map(({ item }) => item);
}
