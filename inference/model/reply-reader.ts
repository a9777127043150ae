import { spellStandIns, standInFor, withoutStandIns } from "../../chat/reply/format/stand-ins.ts";
import type { CallPiece, ReplyMessage, ReplyParser, ReplyPiece } from "../../chat/reply/message.ts";
import { formatOf, parserFor } from "../../chat/reply/reply.ts";
import type { Request } from "../../runtime/chat/request.ts";
import type { PromptTokenizer } from "../tokenizer/chat-tokenizer.ts";
import { TextStream } from "../tokenizer/text-stream.ts";
import { replyMarkers } from "./reply-markers.ts";
import { StopStrings } from "./stop-strings.ts";

export interface ReaderOptions {
  stop?: readonly string[];
  /** The tokens of the text that the reply carries on. */
  before?: readonly number[];
  /** False reads nothing as a call. */
  calls?: boolean;
  /** Also gives each call's name and arguments as they come. */
  callPieces?: boolean;
  /** For a reply that a server's grammar has forced, which it does by text. */
  markersMayBeSpelled?: boolean;
}

type Piece = ReplyPiece | CallPiece;

/** Turns generated tokens into the pieces of a reply. A marker that is a token counts only as that token. */
export class ReplyReader {
  readonly #text: TextStream;
  readonly #stops: StopStrings;
  readonly #parser: ReplyParser<Piece>;
  readonly #markers: Map<number, string>;
  /** The markers that are left out of the text where they open or close nothing. */
  readonly #special: Set<string>;
  readonly #said = { content: "", reasoning: "" };

  constructor(
    tokenizer: PromptTokenizer,
    request: Request,
    { stop = [], before = [], markersMayBeSpelled, ...options }: ReaderOptions = {},
  ) {
    const { template, vocabulary } = tokenizer;
    const plain = formatOf(template, request);
    const asText = markersMayBeSpelled && { tokens: new Map<number, string>(), format: plain };
    const { tokens, format, hidden } = { ...replyMarkers(tokenizer, plain), ...asText };
    const decode = (ids: number[]): string =>
      vocabulary.decode(
        ids.filter((id) => !hidden.has(id)),
        false,
      );
    this.#markers = tokens;
    this.#special = new Set(vocabulary.added.flatMap(({ id, special }) => (special && tokens.get(id)) || []));
    this.#text = new TextStream(decode, before);
    this.#stops = new StopStrings(stop);
    this.#parser = parserFor(template, request, { ...options, format, spell: spellStandIns });
  }

  /** Whether a stop string has come. */
  get stopped(): boolean {
    return this.#stops.found;
  }

  get message(): ReplyMessage {
    const { content, reasoning } = this.#said;
    const { tool_calls } = this.#parser.message;
    return {
      role: "assistant",
      content,
      ...(reasoning && { reasoning_content: reasoning }),
      ...(tool_calls && { tool_calls }),
    };
  }

  #spelled(pieces: Piece[]): Piece[] {
    return pieces.flatMap((piece): Piece[] => {
      if (piece.type !== "content" && piece.type !== "reasoning") return [piece];
      const text = spellStandIns(piece.text, this.#special);
      this.#said[piece.type] += text;
      return text ? [{ ...piece, text }] : [];
    });
  }

  #pass(text: string): string {
    return this.#stops.push(withoutStandIns(text));
  }

  push(token: number): Piece[] {
    const [text, marker] = [this.#text.push(token), this.#markers.get(token)];
    // Decoding may put a space, or what is left of a broken character, before a marker.
    const passed = marker
      ? this.#pass(text.slice(0, Math.max(0, text.lastIndexOf(marker)))) +
        this.#stops.pushToken(marker, standInFor(marker))
      : this.#pass(text);
    return this.#spelled(this.#parser.push(passed));
  }

  /** `endToken` is the token that ended the reply, if one did. It may also be what closes a call. */
  end(endToken?: number): Piece[] {
    const ending = this.#markers.get(endToken as number) ?? "";
    const rest = this.#pass(this.#text.end()) + this.#stops.flush();
    const last = this.#special.has(ending) ? standInFor(ending) : "";
    return this.#spelled([...this.#parser.push(rest + last), ...this.#parser.end()]);
  }
}
