// Splits a reply into reasoning, text and calls as it arrives. Whole replies take the same path, so both agree.

import { stringifyJson } from "../../../runtime/json/dump.ts";
import type { Fields } from "../../../runtime/values/fields.ts";
import { shortId } from "../../model/calls.ts";
import { isTag } from "../../probe/markers.ts";
import { literalText, type ReplyFormat, type Sequence } from "../format/tree.ts";
import type { ReplyMessage, ReplyParser, ReplyPiece, ToolCall } from "../message.ts";
import {
  FENCE_SIGNS,
  headerMarkers,
  MOST_ENDINGS,
  readAddressed,
  readEnding,
  readFence,
  readHeader,
  readMarker,
} from "./boundaries.ts";
import type { ParsedCall } from "./call.ts";
import type { CallReader } from "./calls.ts";
import { anchorsOf, Cursor } from "./cursor.ts";
import type { Recovery } from "./recoveries.ts";
import { dataOf } from "./values.ts";

/** Where a reply starts. It is "opened" if the prompt opened its reasoning, and the others continue a message. */
export type State = "start" | "opened" | "reasoning" | "content";

export interface Setup {
  format: ReplyFormat;
  reader?: CallReader;
  state: State;
  /** Keeps the ids of this reply's calls apart from those of other turns. */
  turn: number;
  /** Whether the chat itself asks for a tag, which is then part of the answer. */
  asksFor(tag: string): boolean;
  spell?: (text: string) => string;
}

/** Held text is read again from its start, so a long run of it waits until it has grown by a share. */
const PATIENT_LENGTH = 2048;

/** What was found in the text, and where it ends. */
type Found = {
  end: number;
  calls?: ParsedCall[];
  closes?: true;
  isText?: boolean;
  fence?: string;
  recoveries?: readonly Recovery[];
};

/** The characters that anything but text can start with. */
function anchorsIn({ reasoning, calls, endings, unprinted }: ReplyFormat): Set<string> {
  const openers = calls ? [...calls.afterText.options, calls.open.own] : [];
  const starts = [...openers, ...(reasoning?.close.options ?? []), unprinted.announcer].flatMap(
    (one) => anchorsOf(one)[0] ?? [],
  );
  return new Set([...starts, ...endings.first, ...FENCE_SIGNS, ..."<[{◁\x01"].map((anchor) => anchor[0]));
}

export class Parser<Extra = never> implements ReplyParser<ReplyPiece | Extra> {
  readonly message: ReplyMessage = { role: "assistant", content: "" };
  protected pieces: (ReplyPiece | Extra)[] = [];
  private readonly anchors: Set<string>;
  private readonly header: string[];
  private readonly recoveries: Recovery[] = [];
  private state: State;
  private held = "";
  private readAgainAt = 0;
  private isWhole = false;
  /** Whether a marker was just passed, so that blank lines here are the template's. */
  private afterMarker = false;
  /** The call that that marker closed, if any. */
  private afterCall?: ParsedCall;
  /** A call ran to the end of the reply, so none can start after it. */
  private cutOff = false;
  /** What ends the reasoning, and any tag around the answer. */
  private closers: readonly Sequence[];
  private answerCloser?: Sequence;
  private fence = "";
  /** The character before the held text. */
  private previous = "\n";

  constructor(protected readonly setup: Setup) {
    const { format } = setup;
    Object.defineProperty(this.message, "recoveries", { value: this.recoveries });
    this.state = setup.state;
    this.anchors = anchorsIn(format);
    this.header = headerMarkers(format);
    this.closers = format.reasoning?.close.options ?? [format.unprinted.reasoning[0].close];
  }

  push(text: string): (ReplyPiece | Extra)[] {
    this.held += text;
    return this.held.length < this.readAgainAt ? [] : this.read();
  }

  end(): (ReplyPiece | Extra)[] {
    this.isWhole = true;
    if (this.setup.reader) this.setup.reader.isWhole = true;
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
    this.previous = text[text.length - 1];
    this.pieces.push({ type, text });
  }

  /** Told of the calls that are being written where `text` ends. */
  protected draft(_calls: ParsedCall[], _text: string): void {}

  /** Told of the calls that were found at a place, which may be none. */
  protected give(calls: ParsedCall[]): void {
    for (const { id, name, arguments: written } of calls) {
      const values = dataOf(written) as Fields;
      const seed = stringifyJson([this.setup.turn, this.message.tool_calls?.length ?? 0, name, values]);
      const call: ToolCall = { id: id ?? shortId(seed), type: "function", function: { name, arguments: values } };
      if (written.json !== stringifyJson(values, false)) call.arguments_text = written.json;
      this.message.tool_calls ??= [];
      this.message.tool_calls.push(call);
      this.pieces.push({ type: "tool_call", call });
    }
  }

  private pass(state: State, { end, calls = [], recoveries = [] }: Found): true {
    this.recoveries.push(...recoveries.filter((one) => !this.recoveries.includes(one)));
    this.held = this.held.slice(end);
    this.state = state;
    this.afterMarker = true;
    this.afterCall = calls[0];
    this.previous = "\n";
    this.fence = "";
    this.give(calls);
    return true;
  }

  private cursorAt(at: number): Cursor {
    if (this.setup.reader) this.setup.reader.drafts = undefined;
    return new Cursor(this.held, at, this.setup.spell);
  }

  /** Whether what was read may change with more text. */
  private waits(cursor: Cursor, mayCall = true): boolean {
    const waits = cursor.hitEnd && !this.isWhole;
    if (waits && mayCall) this.draft(this.setup.reader?.drafts ?? [], cursor.text);
    return waits;
  }

  private firstCalls(cursor: Cursor): ParsedCall[] | undefined {
    const { reader, format } = this.setup;
    const inFence = (): Found | undefined => {
      const run = cursor.accept("```") && cursor.take(/\w*/y) !== undefined ? reader?.read(cursor, "fence") : undefined;
      return (
        run && { ...run, end: cursor.text.indexOf("```", run.end) + 3, recoveries: [...run.recoveries, "fenced-call"] }
      );
    };
    const found = [reader?.read(cursor, "start"), cursor.peek(inFence)].find((run) => run?.calls?.length);
    cursor.at = found?.end ?? cursor.at;
    cursor.recoveries = found?.recoveries ?? [];
    if (found || !reader || !format.calls) return found?.calls;
    const { calls } = format;
    return cursor.attempt(() => {
      const call = readAddressed(cursor, calls);
      reader.drafts ??= call && [call];
      return call?.arguments.isWhole && cursor.note("other-header") ? [call] : undefined;
    });
  }

  /** Reads what may open a part of the reply. Each of these methods tells whether it got further. */
  private readStart(): boolean {
    const { reasoning, text, unprinted } = this.setup.format;
    const cursor = this.cursorAt(0);
    const matches = (options: readonly Sequence[] = []): boolean => options.some((option) => cursor.match(option));
    const decide = (state: State, calls?: ParsedCall[]): boolean =>
      !this.waits(cursor) && this.pass(state, { end: cursor.at, calls, recoveries: cursor.recoveries });
    if (matches(reasoning?.open.accepted.options)) return decide("reasoning");
    const thought = unprinted.reasoning.find(({ open }) => cursor.recover("unprinted-tags", () => cursor.match(open)));
    if (thought) this.closers = [...this.closers, thought.close];
    if (thought || this.state === "opened") return decide("reasoning");
    const calls = this.firstCalls(cursor);
    if (calls) return decide("content", calls);
    if (matches(this.closers)) return decide("start");
    if (matches(text.open.accepted.options)) return decide("content");
    const part = cursor.recover("other-header", () => readHeader(cursor, this.setup.format));
    if (part) return decide(part);
    const wraps = (open: Sequence): boolean => cursor.match(open) && !this.setup.asksFor(literalText(open));
    const wrapper =
      (reasoning || this.afterMarker) &&
      unprinted.answer.find(({ open }) => cursor.recover("unprinted-tags", () => wraps(open)));
    this.answerCloser = wrapper ? wrapper.close : this.answerCloser;
    if (wrapper) return decide("start");
    if (reasoning && !reasoning.open.accepted.options.length && !this.afterMarker) {
      if (this.closers.some((closer) => this.held.includes(literalText(closer)))) return decide("reasoning");
      cursor.hitEnd = true;
    }
    if (this.waits(cursor)) return false;
    // The rest of any other header stays in the text, where its first marker would only end the text again.
    if (this.header[0] && cursor.accept(this.header[0])) return decide("content");
    if (!this.afterMarker && this.held.startsWith(text.padding)) this.held = this.held.slice(text.padding.length);
    this.state = "content";
    return true;
  }

  private callsAt(cursor: Cursor, previous: string): Found | undefined {
    if (this.cutOff || this.fence) return undefined;
    const run = this.setup.reader?.read(cursor, "text");
    this.cutOff = this.isWhole && !run && cursor.hitEnd;
    if (!run) return undefined;
    cursor.at = run.end;
    const isQuoted = previous === "`" && !!cursor.take(/`/y);
    const counts = run.calls.length && !isQuoted && (this.state !== "reasoning" || this.onlyClosersAt(cursor));
    return { ...run, isText: !counts };
  }

  /** A call in reasoning is only thought of, unless the reply ends with it. */
  private onlyClosersAt(cursor: Cursor): boolean {
    const { markers, endings } = this.setup.format;
    const closers = [...markers, ...endings.all];
    this.closers.some((closer) => cursor.match(closer));
    for (let count = 0; count < MOST_ENDINGS && closers.some((closer) => cursor.accept(closer)); count++);
    return cursor.atEnd();
  }

  /** Reads what ends the reasoning, or the text where another message may follow it. Its closer may be missing. */
  private readPartEnd(cursor: Cursor): boolean {
    const [header] = this.header;
    const { text, endings } = this.setup.format;
    const { own } = text.open;
    const isReasoning = this.state === "reasoning";
    if (!isReasoning && (!header || this.fence)) return false;
    const isClosed = this.closers.some((closer) => cursor.match(closer));
    if (isReasoning && isClosed) return true;
    if (header && cursor.peek(() => cursor.accept(header))) return true;
    // A model that isn't stopped at the marker after a call goes on to its next message. That marker may be missing, or
    // be one that the template doesn't print.
    if (this.afterMarker && this.message.tool_calls && endings.first.some((one) => cursor.accept(one))) return true;
    if (this.afterMarker && this.afterCall && cursor.peek(() => this.header.some((one) => cursor.accept(one))))
      return true;
    if (this.afterMarker && this.afterCall && readMarker(cursor)?.includes("|")) return true;
    return isReasoning && isTag(literalText(own)) && cursor.match(own);
  }

  private findAt(cursor: Cursor, previous: string): Found | undefined {
    const { at, text } = cursor;
    if (cursor.attempt(() => this.readPartEnd(cursor))) return { end: cursor.at, closes: true };
    const calls = this.callsAt(cursor, previous);
    if (calls) return calls;
    if ((this.answerCloser && cursor.match(this.answerCloser)) || readEnding(cursor, this.setup.format.endings))
      return { end: cursor.at };
    // Nothing starts inside a stand-in.
    if (this.setup.spell && text[at] === "\x01") return { end: text.indexOf("\x02", at) + 1, isText: true };
    if (this.state === "reasoning" || !FENCE_SIGNS.includes(text[at])) return undefined;
    const fence = readFence(cursor, this.fence, previous === "\n");
    return { end: cursor.at, isText: true, fence };
  }

  private readText(): boolean {
    const { held, isWhole } = this;
    let at = 0;
    /** The last character, but for spaces. */
    let { previous } = this;
    for (; at < held.length; previous = /[ \t]/.test(held[at]) ? previous : held[at], at++) {
      // A call that lacks its opener may start a line with its name.
      if (!this.anchors.has(held[at]) && !(previous === "\n" && held[at].trim())) continue;
      const cursor = this.cursorAt(at);
      const found = this.findAt(cursor, previous);
      if (this.waits(cursor, this.state === "content" && held[at - 1] !== "`" && (at > 0 || previous !== "`"))) break;
      if (found && !found.isText) {
        this.say(held.slice(0, at).trimEnd());
        return this.pass(found.closes ? "start" : this.state, found);
      }
      this.give([]);
      this.fence = found?.fence ?? this.fence;
      at = found ? found.end - 1 : at;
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
