/** The greatest few of any number of items. */
export class TopN<Item> {
  private items: Item[] = []
  private last: Item | undefined

  /** `compare` is positive when its first item is the greater. Of items with one `identity`, only the greatest stays. */
  constructor(
    private readonly count: number,
    private readonly compare: (one: Item, other: Item) => number,
    private readonly identity: (item: Item) => unknown = (item) => item,
  ) {}

  add(item: Item): void {
    if (this.last !== undefined && this.compare(item, this.last) < 0) return
    if (this.items.push(item) >= 2 * this.count) this.greatestFirst()
  }

  /** Of equals, the one that was added later comes first. */
  greatestFirst(): Item[] {
    const seen = new Set<unknown>()
    const isNew = (item: Item): boolean => seen.size < seen.add(this.identity(item)).size
    const top = this.items.sort(this.compare).reverse().filter(isNew).slice(0, this.count)
    this.items = top.toReversed()
    this.last = top[this.count - 1]
    return top
  }
}
