/** The names that are surely assigned at one point of a body: those so far in it, and those before it began. */
export class AssignedNames {
  /** Each name's rank. It lets a body that is analysed later see only what came before it, with no copy. */
  private readonly ranks = new Map<string, number>();
  private readonly visibleInOuter: number;

  constructor(private readonly outer?: AssignedNames) {
    this.visibleInOuter = outer?.ranks.size ?? 0;
  }

  add(name: string): void {
    if (!this.ranks.has(name)) this.ranks.set(name, this.ranks.size);
  }

  /** Adds the names that each of the branches assigns. */
  addShared([first, ...others]: AssignedNames[]): void {
    for (const name of first?.ranks.keys() ?? []) if (others.every(({ ranks }) => ranks.has(name))) this.add(name);
  }

  has(name: string, visible: number = this.ranks.size): boolean {
    return (this.ranks.get(name) ?? visible) < visible || !!this.outer?.has(name, this.visibleInOuter);
  }
}
