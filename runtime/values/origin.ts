/** A place in a request, such as ["messages", 2, "content"]. */
export type Path = (string | number)[];

/** Enough to tell a message and its field. */
const HEAD_LENGTH = 3;

/** A place in a request. It links to its parent, so a deep one takes no more memory than a shallow one. */
export class Origin {
  readonly depth: number;
  /** The first three keys of the path, shared by all that lies below them. */
  readonly head: Path;

  constructor(
    private readonly parent: Origin | undefined,
    readonly key: string | number,
  ) {
    this.depth = (parent?.depth ?? 0) + 1;
    if (!parent) this.head = [key];
    else if (this.depth > HEAD_LENGTH) this.head = parent.head;
    else this.head = parent.parent ? [parent.parent.key, parent.key, key] : [parent.key, key];
  }

  toPath(): Path {
    if (this.depth <= HEAD_LENGTH) return this.head;
    const path: Path = new Array(this.depth);
    for (let place: Origin | undefined = this; place; place = place.parent) path[place.depth - 1] = place.key;
    return path;
  }
}
