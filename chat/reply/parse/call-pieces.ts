// Gives a call's name and arguments while it is being written.
import { shortId } from "../../model/calls.ts";
import { isTag } from "../../probe/markers.ts";
import type { CallPiece, ReplyPiece } from "../message.ts";
import type { ParsedCall } from "./call.ts";
import { Cursor } from "./cursor.ts";
import { Parser, type Setup } from "./parser.ts";
import { escaped, type OpenString, PYTHON, readJson, withJsonEscapes } from "./values.ts";

interface Started {
  index: number;
  id: string;
  name: string;
  /** The JSON that has been given. */
  sent: string;
}

/** A string that is held back for longer than this has probably ended, and waits for the parser. */
const MOST_HELD = 256;

/** How much of a string with escapes is there, up to its closing quote or an escape that isn't whole. */
function quotedLength(text: string, mark: string): number {
  for (const { 0: found, index } of text.matchAll(/\\(?:[uxU][\da-fA-F]{0,8}$|.|$)|["']/gs)) {
    const isCut = index + found.length === text.length && /^\\(?:[uxU]|$)/.test(found);
    if (found === mark || isCut) return index;
  }
  return text.length;
}

/** How much of a bare text is there, up to anything that may end it and the whitespace before that. */
function bareLength(text: string, { ends = [] }: OpenString): number {
  const cursor = new Cursor(text);
  const mayEnd = (): boolean =>
    ends.some((end) => cursor.peek(() => cursor.match(end) || isTag(cursor.matchSome(end)))) || cursor.hitEnd;
  return text.slice(0, cursor.seek(ends, mayEnd)?.[0]).trimEnd().length;
}

/** Whether a text that may have any type can only be a string. */
function isSurelyText(text: string): boolean {
  const cursor = new Cursor(text);
  return !(readJson(cursor, PYTHON).isWhole && cursor.atEnd()) && !cursor.hitEnd;
}

/** The string that the reply so far ends in. It is followed on its own, so a long one isn't read again. */
class Tail {
  private isBegun = false;

  constructor(
    private readonly open: OpenString,
    private readonly spell: (text: string) => string,
    public held: string,
  ) {}

  /** The JSON for what has become certain. */
  take(): string {
    const { open, held } = this;
    const length = open.mark ? quotedLength(held, open.mark) : bareLength(held, open);
    const text = held.slice(0, length).replace(/[\ud800-\udbff]$/, "");
    if (!this.isBegun && open.isUnsure && !isSurelyText(text)) return "";
    const quote = this.isBegun ? "" : '"';
    this.held = held.slice(text.length);
    this.isBegun = true;
    return quote + (open.mark ? withJsonEscapes : escaped)(this.spell(text));
  }
}

export class PieceParser extends Parser<CallPiece> {
  /** The calls of the run that is being read. */
  private started: Started[] = [];
  private count = 0;
  private tail: Tail | undefined;

  /** An id can't rest on the arguments here, so `chat` stands for what the model was asked. */
  constructor(
    setup: Setup,
    private readonly chat: string,
  ) {
    super(setup);
  }

  override push(text: string): (ReplyPiece | CallPiece)[] {
    if (this.tail && this.tail.held.length < MOST_HELD) {
      this.tail.held += text;
      this.send(this.started[this.started.length - 1], this.tail.take());
    }
    return [...this.pieces.splice(0), ...super.push(text)];
  }

  private start({ id, name }: ParsedCall): Started {
    const index = this.count++;
    const call = { index, id: id ?? shortId(JSON.stringify([this.chat, this.setup.turn, index, name])), name };
    this.pieces.push({ type: "tool_call_start", ...call });
    return { ...call, sent: "" };
  }

  private send(call: Started, text: string): void {
    call.sent += text;
    if (text) this.pieces.push({ type: "tool_call_arguments", index: call.index, text });
  }

  /** Gives what `json` adds, and tells whether it agrees with what was given. */
  private extend(call: Started, name: string, json: string): boolean {
    const agrees = call.name === name && json.startsWith(call.sent);
    if (agrees) this.send(call, json.slice(call.sent.length));
    return agrees;
  }

  protected override draft(calls: ParsedCall[], text: string): void {
    this.tail = undefined;
    for (const [place, call] of calls.entries()) {
      const { json, open } = call.arguments.draft ?? call.arguments;
      // Until something follows it, a name outside an object may go on.
      if (call.arguments.draft && !json) break;
      // The quote that seems to end the last string may turn out to stand inside it, and a 0 may start "0x1f".
      const certain = open || place < calls.length - 1 ? json : json.replace(/("[\s\]}]*|\b0)$/, "");
      const tail = open && new Tail(open, this.setup.spell ?? String, text.slice(open.at));
      this.started[place] ??= this.start(call);
      const agrees = this.extend(this.started[place], call.name, certain + (tail?.take() ?? ""));
      if (agrees && place === this.started.length - 1) this.tail = tail;
    }
  }

  protected override give(calls: ParsedCall[]): void {
    for (const [place, call] of calls.entries()) {
      let started = this.started[place];
      // A malformed call may be read in another way once it is whole, and then starts anew.
      if (!started || !this.extend(started, call.name, call.arguments.json)) {
        started = this.start(call);
        this.send(started, call.arguments.json);
      }
      super.give([{ ...call, id: started.id }]);
    }
    this.started = [];
    this.tail = undefined;
  }
}
