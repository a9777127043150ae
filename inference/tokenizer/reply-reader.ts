import { markersIn } from "../../chat/probe/markers.ts";
import { spellStandIns, standInFor, withoutStandIns } from "../../chat/reply/format/stand-ins.ts";
import { literalsIn, type ReplyFormat } from "../../chat/reply/format/tree.ts";
import type { CallPiece, ReplyMessage, ReplyParser, ReplyPiece, ToolCall } from "../../chat/reply/message.ts";
import { formatOf, parsersFor } from "../../chat/reply/reply.ts";
import type { Request } from "../../runtime/chat/request.ts";
import { fields } from "../../runtime/values/lookup.ts";
import type { PromptTokenizer } from "./chat-tokenizer.ts";
import { replyMarkers } from "./reply-markers.ts";
import { StopStrings, specialTokensIn } from "./stop-strings.ts";
import { TextStream } from "./text-stream.ts";

export interface ReaderOptions {
  stop?: readonly string[];
  /** The tokens of the text that the reply carries on. */
  before?: readonly number[];
  /** False reads nothing as a call. */
  calls?: boolean;
  /** The text of the prompt, which saves rendering the request again. */
  prompt?: string;
  /** Also gives each call's name and arguments as they come. */
  callPieces?: boolean;
  /** For a reply that a server's grammar has forced, which it does by text. */
  markersMayBeSpelled?: boolean;
}

type Piece = ReplyPiece | CallPiece;

/** The stop strings that hold one of `tokens` or a marker of the format, with a stand-in for each token. */
function stopsAtMarkers(stops: readonly string[], format: ReplyFormat, tokens: string[]): string[] {
  if (!stops.length) return [];
  const { text, reasoning, calls, unprinted, endings } = format;
  const markers = [...literalsIn([text, reasoning, calls, unprinted.reasoning]), ...endings.all].flatMap(markersIn);
  const all = [...markers, ...tokens];
  return stops
    .filter((stop) => all.some((marker) => stop.includes(marker)))
    .map((stop) =>
      [...new Set(tokens)].reduce((text, token) => text.replaceAll(token, standInFor), withoutStandIns(stop)),
    );
}

/** What the readers of all replies to one request share. */
export interface Reading {
  markers: Map<number, string>;
  special: Set<string>;
  hiddenStops: Map<number, string>;
  markerStops: readonly string[];
  stop: readonly string[];
  before: readonly number[];
  mayCall: boolean;
  decode(ids: number[]): string;
  createParser(): ReplyParser<Piece>;
}

export function readingOf(
  tokenizer: PromptTokenizer,
  request: Request,
  { stop = [], before = [], markersMayBeSpelled, ...options }: ReaderOptions = {},
): Reading {
  const { template, vocabulary } = tokenizer;
  const plain = formatOf(template, request);
  const asText = markersMayBeSpelled && { tokens: new Map<number, string>(), format: plain };
  const { tokens, format, hidden } = { ...replyMarkers(tokenizer, plain), ...asText };
  const hiddenStops = new Map([...specialTokensIn(stop, vocabulary)].filter(([id]) => hidden.has(id)));
  return {
    markers: tokens,
    special: new Set(vocabulary.added.flatMap(({ id, special }) => (special && tokens.get(id)) || [])),
    hiddenStops,
    markerStops: stopsAtMarkers(stop, plain, [...tokens.values(), ...hiddenStops.values()]),
    stop,
    before,
    mayCall: options.calls !== false && Boolean(fields(request).tools),
    decode: (ids) =>
      vocabulary.decode(
        ids.filter((id) => !hidden.has(id)),
        false,
      ),
    createParser: parsersFor(template, request, { ...options, format, spell: spellStandIns }),
  };
}

/**
 * Turns generated tokens into the pieces of a reply. A marker that is a token counts only as that token.
 *
 * A stop string is looked for in the answer, since in reasoning it would lose the answer, and in a call the call. One
 * that holds a marker or a special token names a place in the reply's structure, and is also looked for before parsing.
 */
export class ReplyReader {
  readonly #text: TextStream;
  readonly #markerStops: StopStrings;
  readonly #answerStops: StopStrings;
  /** The special tokens that are left out of a reply, but that a stop string holds. */
  readonly #hiddenStops: Map<number, string>;
  readonly #parser: ReplyParser<Piece>;
  readonly #markers: Map<number, string>;
  /** The markers that are left out of the text where they open or close nothing. */
  readonly #special: Set<string>;
  readonly #said = { content: "", reasoning: "" };
  readonly #calls: ToolCall[] = [];
  readonly #mayCall: boolean;
  /** The whitespace after the answer so far, which the parser holds back. Undefined outside the answer. */
  #heldSpace: string | undefined;

  constructor(reading: Reading) {
    this.#markers = reading.markers;
    this.#special = reading.special;
    this.#text = new TextStream(reading.decode, reading.before);
    this.#hiddenStops = reading.hiddenStops;
    this.#markerStops = new StopStrings(reading.markerStops);
    this.#answerStops = new StopStrings(reading.stop);
    this.#mayCall = reading.mayCall;
    this.#parser = reading.createParser();
  }

  get recoveries(): readonly string[] {
    return this.#parser.message.recoveries ?? [];
  }

  get stopped(): boolean {
    return this.stopString !== undefined;
  }

  /** The stop string that ended the reply, as the caller spelled it. */
  get stopString(): string | undefined {
    if (this.#markerStops.match !== undefined) return spellStandIns(this.#markerStops.match);
    // Whitespace before a call belongs to the call, so where one may follow, the next word decides.
    return this.#answerStops.match ?? (this.#mayCall ? undefined : this.#answerStops.matchAfter(this.#heldSpace ?? ""));
  }

  get message(): ReplyMessage {
    const { content, reasoning } = this.#said;
    return {
      role: "assistant",
      content,
      ...(reasoning && { reasoning_content: reasoning }),
      ...(this.#calls.length > 0 && { tool_calls: this.#calls }),
    };
  }

  push(token: number): Piece[] {
    const passed = this.#pass(token);
    const pieces = this.#parser.push(passed);
    const [words, last] = [passed.trimEnd(), pieces.at(-1)];
    if (words) {
      const endsAnswer = last?.type === "content" && last.text.endsWith(words.slice(-last.text.length));
      this.#heldSpace = endsAnswer ? passed.slice(words.length) : undefined;
    } else if (this.#heldSpace !== undefined) this.#heldSpace += passed;
    return pieces.flatMap((piece) => this.#give(piece));
  }

  /** The end token may also be what closes a call. */
  end(endToken?: number): Piece[] {
    const ending = this.#markers.get(endToken as number) ?? "";
    const rest = this.#passText(this.#text.end()) + this.#markerStops.flush();
    const last = this.#special.has(ending) ? standInFor(ending) : "";
    const pieces = [...this.#parser.push(rest + last), ...this.#parser.end()].flatMap((piece) => this.#give(piece));
    return [...pieces, ...this.#say("content", this.#answerStops.flush())];
  }

  /** The text that the parser gets for a token. */
  #pass(token: number): string {
    const hidden = this.#hiddenStops.get(token);
    if (hidden) return this.#markerStops.pushToken(standInFor(hidden), "");
    const [text, marker] = [this.#text.push(token), this.#markers.get(token)];
    if (!marker) return this.#passText(text);
    // Decoding may put a space, or what is left of a broken character, before a marker.
    const before = this.#passText(text.slice(0, Math.max(0, text.lastIndexOf(marker))));
    return before + this.#markerStops.pushToken(standInFor(marker));
  }

  #passText(text: string): string {
    return this.#markerStops.push(withoutStandIns(text));
  }

  /** What the caller gets for a piece of the parser's. */
  #give(piece: Piece): Piece[] {
    if (this.#answerStops.found) return [];
    if (piece.type === "content")
      return this.#say("content", this.#answerStops.push(spellStandIns(piece.text, this.#special)));
    const held = this.#say("content", this.#answerStops.flush());
    if (piece.type === "reasoning")
      return [...held, ...this.#say("reasoning", spellStandIns(piece.text, this.#special))];
    if (piece.type === "tool_call") this.#calls.push(piece.call);
    return [...held, piece];
  }

  #say(type: "content" | "reasoning", text: string): Piece[] {
    this.#said[type] += text;
    return text ? [{ type, text }] : [];
  }
}
