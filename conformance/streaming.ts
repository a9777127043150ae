// Whether a reply that comes in pieces is read as the whole one is.
import { isDeepStrictEqual } from "node:util";
import {
  type CallPiece,
  createReplyParser,
  parseReply,
  type ReplyMessage,
  type ReplyPiece,
  type Request,
  type Template,
} from "../chat/index.ts";
import { argumentsText } from "../chat/model/calls.ts";

const PIECE_SIZES = [2, 3, 50];
const SIZES_WITH_CALL_PIECES = [1, 7];

/** Every piece of a text that is cut by `sizes`, in turn. */
export function piecesOf(
  template: Template,
  text: string,
  request: Request,
  sizes: number[],
  callPieces = false,
): (ReplyPiece | CallPiece)[] {
  const parser = createReplyParser(template, request, { callPieces });
  const pieces: (ReplyPiece | CallPiece)[] = [];
  for (let at = 0, turn = 0; at < text.length; at += sizes[turn++ % sizes.length])
    pieces.push(...parser.push(text.slice(at, at + sizes[turn % sizes.length])));
  return [...pieces, ...parser.end()];
}

export function messageOf(pieces: (ReplyPiece | CallPiece)[]): ReplyMessage {
  const [content, reasoning] = ["content", "reasoning"].map((type) =>
    pieces.map((piece) => (piece.type === type && "text" in piece ? piece.text : "")).join(""),
  );
  const calls = pieces.flatMap((piece) => (piece.type === "tool_call" ? [piece.call] : []));
  return {
    role: "assistant",
    content,
    ...(reasoning && { reasoning_content: reasoning }),
    ...(calls.length > 0 && { tool_calls: calls }),
  };
}

/** The id, name and joined arguments of each call that was started. */
export function startedCalls(pieces: (ReplyPiece | CallPiece)[]): [id: string, name: string, json: string][] {
  const calls: [string, string, string][] = [];
  for (const piece of pieces) {
    if (piece.type === "tool_call_start") calls[piece.index] = [piece.id, piece.name, ""];
    if (piece.type === "tool_call_arguments") calls[piece.index][2] += piece.text;
  }
  return calls;
}

/** Why the pieces of `text` differ from the whole, with or without those of its calls. */
export function streamFault(template: Template, text: string, request: Request): string | undefined {
  const whole = parseReply(template, text, request);
  const withoutIds = (message: ReplyMessage): unknown => [
    { ...message, tool_calls: undefined },
    message.tool_calls?.map(({ id: _, ...call }) => call),
  ];
  const differs = (size: number): boolean => {
    const pieces = piecesOf(template, text, request, [size], true);
    const [message, started] = [messageOf(pieces), startedCalls(pieces)];
    const calls = message.tool_calls?.map((call) => [call.id, call.function.name, argumentsText(call)]) ?? [];
    return !(
      isDeepStrictEqual(withoutIds(message), withoutIds(whole)) &&
      // A call that was started and never ended comes back as content.
      isDeepStrictEqual(whole.content ? started.filter(([id]) => calls.some((call) => call[0] === id)) : started, calls)
    );
  };
  const size =
    PIECE_SIZES.find((one) => !isDeepStrictEqual(messageOf(piecesOf(template, text, request, [one])), whole)) ??
    SIZES_WITH_CALL_PIECES.find(differs);
  return size ? `${JSON.stringify(text)} differs in pieces of ${size}` : undefined;
}
