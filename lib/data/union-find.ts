/** Disjoint sets of strings. A string that was never passed to `union` is its own set. */
export class UnionFind {
  private readonly parents = new Map<string, string>();

  /** Merges two sets. The root of the set of `right` remains the root. */
  union(left: string, right: string): void {
    const [leftRoot, rightRoot] = [this.findRoot(left), this.findRoot(right)];
    if (leftRoot !== rightRoot) this.parents.set(leftRoot, rightRoot);
  }

  /** Returns the representative of the set of `item`, with path halving. */
  findRoot(item: string): string {
    const { parents } = this;
    for (let parent = parents.get(item); parent !== undefined; parent = parents.get(item)) {
      const grandparent = parents.get(parent) ?? parent;
      parents.set(item, grandparent);
      item = grandparent;
    }
    return item;
  }
}
