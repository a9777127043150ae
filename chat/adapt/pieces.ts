// Keeps track of who wrote what while `adapt` joins texts, for the record that chat/authors.ts describes. A message whose
// role doesn't say it all carries its pieces, so they survive each copy of it.
import type { Message } from "../../runtime/chat/request.ts";
import type { Path } from "../../runtime/values/origin.ts";
import { authorOf, authorshipOf, type Piece, recordAuthorship, valueAt } from "../authors.ts";
import { viewOf } from "../probe/prober.ts";
import { joined, partsOf, textIn } from "./content.ts";
import { sourceOf } from "./source.ts";

const PIECES: unique symbol = Symbol();

const carriedBy = (message: Message): Piece[] | undefined => Reflect.get(message, PIECES);

/** The text of `adapt`'s own tags and instructions. */
export const ownPiece = (text: string): Piece => ({ text, author: "adapt" });

/** A field of the caller's message. Only the second pass, for an error, knows which message that is. */
export function pathIn(message: Message, ...steps: Path): Path | undefined {
  const source = sourceOf(message);
  return source === undefined ? undefined : ["messages", source, ...steps];
}

export function piecesOf(message: Message): Piece[] {
  const [author, path] = [authorOf(message.role), pathIn(message, "content")];
  const pieceOf = (part: unknown): Piece => ({ text: textIn(part) ?? "", author, path });
  return carriedBy(message) ?? partsOf(message.content).map(pieceOf);
}

export const withPieces = (message: Message, pieces: Piece[]): Message => ({ ...message, [PIECES]: pieces });

/** A message whose content is these pieces, with nothing between them. */
export const messageOf = (role: string, pieces: Piece[]): Message =>
  withPieces({ role, content: pieces.map(({ text }) => text).join("") }, pieces);

/** `into`, with the content of two messages. As in `joined`, the first one's lists grow in place. */
export function joinedInto(into: Message, first: Message, second: Message): Message {
  const pieces = piecesOf(first);
  for (const piece of piecesOf(second)) pieces.push(piece);
  return withPieces({ ...into, content: joined(first.content, second.content) }, pieces);
}

/** For a message that is joined in more than one attempt. */
export function withOwnPieces(message: Message): Message {
  const pieces = carriedBy(message);
  return pieces ? withPieces(message, [...pieces]) : message;
}

/** The copy of a message, with the pieces that an earlier `adapt` recorded for it. */
export function withRecordedPieces(copy: Message, given: unknown): Message {
  const { role, pieces } = authorshipOf(given) ?? {};
  if (!pieces) return copy;
  const path = pathIn(copy, "content");
  return withPieces(copy, role === copy.role ? pieces.map((piece) => ({ ...piece, path })) : []);
}

/** The caller's name for a path in an adapted message, which `twin` is the second pass's copy of. */
function callerPath(given: readonly unknown[], twin: Message, path: Path, piece?: number): Path {
  const joinedPath = piece === undefined ? undefined : carriedBy(twin)?.[piece]?.path;
  if (joinedPath) return joinedPath;
  const steps = path.slice(2);
  const message = given[sourceOf(twin) ?? -1];
  const hasField = viewOf(message)[steps[0]] !== undefined;
  if (steps[0] === "tools" && !hasField) return ["tools"];
  // Content may have changed its shape, and a call its place.
  const isInPlace = valueAt(message, steps) === valueAt(twin, steps);
  return pathIn(twin, ...steps.slice(0, isInPlace ? steps.length : Number(hasField))) ?? path;
}

/** Moves the pieces from the adapted messages to the record. `again` adapts the same chat in the second pass. */
export function recordPieces(
  adapted: readonly Message[],
  given: readonly unknown[],
  again: () => readonly Message[] | undefined,
): void {
  for (const [index, message] of adapted.entries()) {
    const pieces = carriedBy(message);
    if (pieces) Reflect.deleteProperty(message, PIECES);
    const locate = (path: Path, piece?: number): Path => callerPath(given, again()?.[index] ?? message, path, piece);
    recordAuthorship(message, { role: message.role, pieces, callerPath: locate });
  }
}
