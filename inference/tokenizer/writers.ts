// Who wrote the strings of a request, and what the caller calls them.
import { callerPath, hasOtherAuthors, type Placement, placePieces, sourceOf } from "../../chat/model/authors.ts";
import { REASONING_FIELDS } from "../../chat/model/read.ts";
import { type Author, authorOf } from "../../chat/model/roles.ts";
import type { Request } from "../../runtime/chat/request.ts";
import { dictGet } from "../../runtime/values/dict.ts";
import { viewOf } from "../../runtime/values/fields.ts";
import { isDict } from "../../runtime/values/kinds.ts";
import type { Path } from "../../runtime/values/origin.ts";

export interface Writer {
  author: Author;
  /** The field in the caller's request, which `adapt` may have moved. */
  field(): Path;
}

/** Gives the writer of a string's characters from `start` to `end`. A negative `start` means that their place is unknown. */
export type WriterAt = (start: number, end: number) => Writer;

export function valueAt(root: unknown, path: Path): unknown {
  let value = root;
  for (const key of path) value = isDict(value) ? dictGet(value, key) : (value as unknown[] | undefined)?.[Number(key)];
  return value;
}

/** Whether a path in a message leads to its words: not to its name, its calls, or a part such as an image. */
function isOwnText([, , field, part, key, ...rest]: Path): boolean {
  if (part === undefined) return field === "content" || REASONING_FIELDS.includes(field as string);
  const isText = key === undefined || key === "text" || key === "thinking";
  return field === "content" && typeof part === "number" && isText && !rest.length;
}

/** The placement that holds the whole range. They are in order. */
function placementOf(placements: Placement[], start: number, end: number): Placement | undefined {
  let [low, high] = [0, placements.length - 1];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (placements[middle].end <= start) low = middle + 1;
    else high = middle;
  }
  const found = placements[low];
  return found && found.start <= start && end <= found.end ? found : undefined;
}

/** The writers of the string at any path of this request. */
export function writersIn(request: Request): (path: Path) => WriterAt {
  const placed = new Map<unknown, Placement[][] | undefined>();
  return (path) => {
    const message = path[0] === "messages" ? valueAt(request, path.slice(0, 2)) : undefined;
    const source = sourceOf(message);
    const field = (): Path => (source && path.length > 2 ? callerPath(source, path.slice(2)) : path);
    if (!isOwnText(path)) return () => ({ author: "data", field });
    if (!source || path[2] !== "content" || !hasOtherAuthors(source))
      return () => ({ author: authorOf(viewOf(message).role), field });
    if (!placed.has(message)) placed.set(message, placePieces(message, source));
    // A text that was changed after `adapt` joined it may be anyone's.
    const placements = placed.get(message)?.[(path[3] as number) ?? 0] ?? [];
    return (start, end) => {
      const { piece } = placementOf(placements, start, end) ?? {};
      return piece ? { author: piece.author, field: () => piece.path } : { author: "data", field };
    };
  };
}
