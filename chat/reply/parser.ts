// Splits a reply into reasoning, text and calls as it arrives. Whole replies take the same path, so both agree.

import { stringifyJson } from "../../runtime/json/dump.ts";
import { shortId } from "../call-id.ts";
import type { CallReader, ParsedCall } from "./calls.ts";
import { anchorOf, Cursor } from "./cursor.ts";
import type { ReplyMessage, ReplyParser, ReplyPiece, ToolCall } from "./message.ts";
import { type Choice, literalText, type ReplyFormat } from "./tree.ts";

/** Where a reply starts. It is "opened" if the prompt opened its reasoning, and the others continue a message. */
export type State = "start" | "opened" | "reasoning" | "content";

/** Held text is read again from its start, so a long run of it waits until it has grown by a share. */
const PATIENT_LENGTH = 2048;
const MOST_ENDINGS = 16;

/** What was found in the text, and where it ends. */
type Found = { end: number; calls?: ParsedCall[]; closes?: true; isText?: true };

export class Parser<Extra = never> implements ReplyParser<ReplyPiece | Extra> {
  readonly message: ReplyMessage = { role: "assistant", content: "" };
  private held = "";
  private readAgainAt = 0;
  protected pieces: (ReplyPiece | Extra)[] = [];
  private isWhole = false;
  /** Whether a marker was just passed, so that blank lines here are the template's. */
  private afterMarker = false;
  /** A call ran to the end of the reply, so none can start after it. */
  private cutOff = false;

  constructor(
    private readonly format: ReplyFormat,
    private readonly reader: CallReader | undefined,
    private state: State,
    /** Keeps the ids of this reply's calls apart from those of other turns. */
    private readonly turn: number,
    private readonly spell?: (text: string) => string,
  ) {}

  push(text: string): (ReplyPiece | Extra)[] {
    this.held += text;
    return this.held.length < this.readAgainAt ? [] : this.read();
  }

  end(): (ReplyPiece | Extra)[] {
    this.isWhole = true;
    return this.read();
  }

  private read(): (ReplyPiece | Extra)[] {
    while (this.held && (this.state === "start" || this.state === "opened" ? this.readStart() : this.readText()));
    this.readAgainAt = this.held.length > PATIENT_LENGTH ? this.held.length * 1.1 : 0;
    return this.pieces.splice(0);
  }

  private say(given: string): void {
    const type = this.state === "reasoning" ? "reasoning" : "content";
    const field = type === "reasoning" ? "reasoning_content" : type;
    let text = given;
    if (this.afterMarker) {
      text = text.replace(/^\s*\n|^ (?! )/, "");
      if (!text.trim()) return;
      if (this.message[field]) text = `\n${text}`;
    }
    if (!text) return;
    this.afterMarker = false;
    this.message[field] = (this.message[field] ?? "") + text;
    this.pieces.push({ type, text });
  }

  private pass(end: number, state: State, calls: ParsedCall[] = []): true {
    this.held = this.held.slice(end);
    this.state = state;
    this.afterMarker = true;
    for (const { id, name, arguments: values } of calls) {
      const seed = stringifyJson([this.turn, this.message.tool_calls?.length ?? 0, name, values]);
      this.give({ id: id ?? shortId(seed), type: "function", function: { name, arguments: values } });
    }
    return true;
  }

  protected give(call: ToolCall): void {
    this.message.tool_calls ??= [];
    this.message.tool_calls.push(call);
    this.pieces.push({ type: "tool_call", call });
  }

  private firstCalls(cursor: Cursor): ParsedCall[] | undefined {
    const { reader, format } = this;
    const read = (): ParsedCall[] | undefined => {
      let calls: ParsedCall[] | undefined;
      for (const opener of format.calls?.open.accepted.options ?? []) calls ??= reader?.read(cursor, opener);
      return calls;
    };
    // Some models announce a call with a marker that their template prints only at times.
    const announced = (): ParsedCall[] | undefined =>
      format.calls?.afterText.options.length === 0 && format.markers.some((marker) => cursor.accept(marker))
        ? read()
        : undefined;
    return read() ?? cursor.attempt(announced);
  }

  /** Reads what may open a part of the reply. Each of these methods tells whether it got further. */
  private readStart(): boolean {
    const { reasoning } = this.format;
    const { open, padding } = this.format.text;
    const cursor = new Cursor(this.held, 0, this.spell);
    const matches = (choice?: Choice): boolean => !!choice?.options.some((option) => cursor.match(option));
    const decide = (state: State, calls?: ParsedCall[]): boolean =>
      cursor.hitEnd && !this.isWhole ? false : this.pass(cursor.at, state, calls);
    if (matches(reasoning?.open.accepted) || this.state === "opened") return decide("reasoning");
    const calls = this.firstCalls(cursor);
    if (calls) return decide("content", calls);
    if (matches(reasoning?.close)) return decide("start");
    if (matches(open.accepted)) return decide("content");
    const inHeader = this.reader?.readInHeader(cursor);
    if (inHeader) return decide("content", inHeader);
    if (reasoning && !reasoning.open.accepted.options.length && !this.afterMarker) {
      if (reasoning.close.options.some((closer) => this.held.includes(literalText(closer)))) return decide("reasoning");
      cursor.hitEnd = true;
    }
    if (cursor.hitEnd && !this.isWhole) return false;
    if (!this.afterMarker && this.held.startsWith(padding)) this.held = this.held.slice(padding.length);
    this.state = "content";
    return true;
  }

  private callsAt(cursor: Cursor): Found | undefined {
    if (this.cutOff) return undefined;
    let calls: ParsedCall[] | undefined;
    for (const opener of this.format.calls?.afterText.options ?? []) calls ??= this.reader?.read(cursor, opener);
    this.cutOff = this.isWhole && !calls && cursor.hitEnd;
    const end = cursor.at;
    if (!calls) return undefined;
    return this.state !== "reasoning" || this.onlyClosersAt(cursor) ? { end, calls } : { end, isText: true };
  }

  /** A call in reasoning is only thought of, unless the reply ends with it. */
  private onlyClosersAt(cursor: Cursor): boolean {
    const { reasoning, markers, endings } = this.format;
    const closers = [...markers, ...endings.all];
    reasoning?.close.options.some((closer) => cursor.match(closer));
    for (let count = 0; count < MOST_ENDINGS && closers.some((closer) => cursor.accept(closer)); count++);
    return cursor.atEnd();
  }

  private endingAt(cursor: Cursor): boolean {
    const { first, all } = this.format.endings;
    return cursor.attempt(() => {
      for (
        let count = 0;
        count < MOST_ENDINGS && (count ? all : first).some((chunk) => cursor.accept(chunk));
        count++
      ) {
        if (cursor.atEnd()) return true;
      }
      return false;
    });
  }

  private findAt(cursor: Cursor): Found | undefined {
    const closers = this.state === "reasoning" ? this.format.reasoning?.close.options : undefined;
    if (closers?.some((closer) => cursor.match(closer))) return { end: cursor.at, closes: true };
    return this.callsAt(cursor) ?? (this.endingAt(cursor) ? { end: cursor.at } : undefined);
  }

  /** The characters that anything but text can start with. */
  private anchors(): Set<string> {
    const { reasoning, calls, endings } = this.format;
    const openers = calls?.afterText.options.map((opener) => anchorOf(opener, calls.run.item.core)) ?? [];
    const closers = reasoning?.close.options.map((closer) => anchorOf(closer)) ?? [];
    return new Set([...openers, ...closers, ...endings.first].map((anchor) => anchor[0]));
  }

  private readText(): boolean {
    const { held, isWhole } = this;
    const anchors = this.anchors();
    let at = 0;
    for (; at < held.length; at++) {
      if (!anchors.has(held[at])) continue;
      const cursor = new Cursor(held, at, this.spell);
      const found = this.findAt(cursor);
      if (cursor.hitEnd && !isWhole) break;
      if (found?.isText) at = found.end - 1;
      if (!found || found.isText) continue;
      this.say(held.slice(0, at).trimEnd());
      return this.pass(found.end, found.closes ? "start" : this.state, found.calls);
    }
    // Whitespace belongs to a marker if one follows, and half a character waits for the other.
    const end = isWhole
      ? at
      : held
          .slice(0, at)
          .replace(/[\ud800-\udbff]$/, "")
          .trimEnd().length;
    this.say(held.slice(0, end));
    this.held = held.slice(end);
    return false;
  }
}
