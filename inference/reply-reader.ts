import type { ReplyMessage, ReplyParser, ReplyPiece } from "../chat/reply/parser.ts";
import { createReplyParser, formatOf } from "../chat/reply/reply.ts";
import { literalsIn } from "../chat/reply/tree.ts";
import type { Request } from "../runtime/chat/request.ts";
import { StopStrings } from "./stop-strings.ts";
import type { PromptTokenizer } from "./tokenizer/chat-tokenizer.ts";
import { TextStream } from "./tokenizer/text-stream.ts";

/** Turns generated tokens into the pieces of a reply. */
export class ReplyReader {
  readonly #text: TextStream;
  readonly #stops: StopStrings;
  readonly #parser: ReplyParser;
  /** The special tokens that the parser must see, such as one that opens a call. None is left in the text. */
  readonly #markers: string[];
  readonly #closers: Map<number, string>;
  readonly #said = { content: "", reasoning: "" };

  /** `before` holds the tokens of the text that the reply carries on. */
  constructor({ template, vocabulary }: PromptTokenizer, request: Request, stop: readonly string[], before: number[]) {
    const format = formatOf(template, request);
    const spelled = [...literalsIn(format), ...format.endings.all].join(" ");
    const special = vocabulary.added.filter((token) => token.special);
    const isMarker = ({ content }: { content: string }): boolean => spelled.includes(content);
    const hidden = new Set(special.filter((token) => !isMarker(token)).map(({ id }) => id));
    const decode = (ids: number[]): string =>
      vocabulary.decode(
        ids.filter((id) => !hidden.has(id)),
        false,
      );
    this.#markers = special.filter(({ id }) => !hidden.has(id)).map(({ content }) => content);
    const closing = literalsIn([format.calls?.close, format.calls?.run.item.parameters?.forms.options[0].last]).join(
      " ",
    );
    this.#closers = new Map(special.flatMap(({ id, content }) => (closing.includes(content) ? [[id, content]] : [])));
    this.#text = new TextStream(decode, before);
    this.#stops = new StopStrings(stop);
    this.#parser = createReplyParser(template, request);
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

  #withoutMarkers(pieces: ReplyPiece[]): ReplyPiece[] {
    return pieces.flatMap((piece): ReplyPiece[] => {
      if (piece.type === "tool_call") return [piece];
      const text = this.#markers.reduce((rest, marker) => rest.replaceAll(marker, ""), piece.text);
      this.#said[piece.type] += text;
      return text ? [{ ...piece, text }] : [];
    });
  }

  push(token: number): ReplyPiece[] {
    return this.#withoutMarkers(this.#parser.push(this.#stops.push(this.#text.push(token))));
  }

  /** `endToken` is the token that ended the reply, if one did. It may also be what closes a call. */
  end(endToken?: number): ReplyPiece[] {
    const closer = this.#closers.get(endToken as number) ?? "";
    const rest = this.#stops.push(this.#text.end()) + this.#stops.end() + closer;
    return this.#withoutMarkers([...this.#parser.push(rest), ...this.#parser.end()]);
  }
}
