// Reads a run of tool calls. Models leave out what their template prints around them, so what is missing must be made
// up for: by a tool's name, and by a tag on one side or by the calls being all that is left.

import { hasWord, isTag } from "../../probe/markers.ts";
import { STAND_IN } from "../format/stand-ins.ts";
import { type Call, type Calls, literalsIn, literalText, type ReplyFormat, type Sequence } from "../format/tree.ts";
import type { ToolSchema } from "../schema.ts";
import { MOST_ENDINGS, readEnding, readMarker } from "./boundaries.ts";
import { type ParsedCall, readCall } from "./call.ts";
import type { Cursor } from "./cursor.ts";
import type { CallEnds } from "./parameters.ts";
import { type Recovery, rereadingsOf } from "./recoveries.ts";

/** Where in a reply a run is sought. "fence" is the start of a code fence that starts the reply. */
export type Place = "start" | "text" | "fence";

export interface Run {
  /** None where the text up to `end` only looks like calls. */
  calls: ParsedCall[];
  end: number;
  recoveries: readonly Recovery[];
}

/** How a run was opened. */
interface Opened {
  at: number;
  place: Place;
  /** By one of the template's own openers. */
  isExact: boolean;
  /** By one that shows a call whatever its name. */
  isPrinted: boolean;
  /** By that, or by at least one of its tags. */
  isTagged: boolean;
  /** By a marker of the model's own, which another may close. */
  isAnnounced: boolean;
  /** By the bracket of a list that the template doesn't print. */
  inList: boolean;
  /** So that its calls count whatever follows them. */
  isSure: boolean;
}

export class CallReader {
  /** The calls that were being written where the text ran out, if they are sure to count once they are whole. */
  drafts: ParsedCall[] | undefined;
  /** Whether the reply has ended. */
  isWhole?: boolean;
  private readonly calls: Calls;
  /** Whether no word of the template's stands around a call. */
  private readonly isBare: boolean;
  private readonly hasTokens: boolean;

  constructor(
    private readonly format: ReplyFormat,
    private readonly tools: Map<string, ToolSchema>,
    /** Whether the request is unknown, so that any name may be a tool's. */
    private readonly anyName: boolean,
  ) {
    this.calls = format.calls as Calls;
    this.isBare = this.isUnmarked(this.calls.open.own);
    this.hasTokens = literalsIn([this.calls.open.own, this.calls.run]).join().includes(STAND_IN.start);
  }

  private isUnmarked(opener: Sequence): boolean {
    const { core, parameters } = this.calls.run.item;
    return !hasWord(literalText([...opener, ...core, ...(parameters?.lead ?? [])]));
  }

  private replyEnds(cursor: Cursor, place: Place): boolean {
    return cursor.peek(
      () => (place !== "fence" || cursor.accept("```")) && (cursor.atEnd() || readEnding(cursor, this.format.endings)),
    );
  }

  /** Reads what there is of the closers, and gives their text. */
  private readClosers(cursor: Cursor, inList = false): string {
    if (inList) cursor.accept("]");
    let text = cursor.matchSome(this.calls.close);
    for (let count = 0; count < MOST_ENDINGS; count++) {
      const spare = cursor.strayCloser();
      if (!spare) break;
      text += literalText(spare);
    }
    return text;
  }

  private callEnds(cursor: Cursor, place: Place): CallEnds {
    const { run, close } = this.calls;
    const { core, parameters } = run.item;
    const { separator } = run;
    const another = (rest: Sequence = []): boolean =>
      !!separator &&
      cursor.peek(
        () =>
          cursor.matchAll(separator, [...core, ...rest]) ||
          (isTag(cursor.matchSome(separator)) && cursor.match([...core, ...rest])),
      );
    return (written) =>
      another(parameters?.lead) ||
      another(parameters?.empty) ||
      cursor.peek(
        () =>
          (written === "all" && cursor.match(close)) ||
          (written === "value" ? readEnding(cursor, this.format.endings) : this.replyEnds(cursor, place)) ||
          (this.readClosers(cursor) !== "" && this.replyEnds(cursor, place)),
      ) ||
      (hasWord(literalText(close)) && cursor.peek(() => cursor.match(close)));
  }

  /** Whether a tool's name, or a body's first key, comes next. Other text needn't wait to be read as a call. */
  private mayStart(cursor: Cursor, { core: [first] }: Call): boolean {
    const keys =
      first.kind === "body" ? `${literalText(first.printed)} name arguments parameters type`.match(/\w+/g) : undefined;
    return cursor.peek(() =>
      keys
        ? cursor.accept("{") && !!cursor.take(/\s*["']?/y) && keys.some((key) => cursor.accept(key))
        : [...this.tools.keys()].some((name) => cursor.accept(name)),
    );
  }

  /** Tries the template's own syntax, and then each rereading of it. Only the first may name a tool that isn't on offer. */
  private readOne(
    cursor: Cursor,
    { place, isPrinted, isTagged, isSure }: Opened,
    done: ParsedCall[],
  ): ParsedCall | undefined {
    const { item } = this.calls.run;
    const callEnds = this.callEnds(cursor, place);
    const isKnown = (name: string): boolean => this.tools.has(name) || (isTagged && !this.tools.size);
    for (const [call, recovery] of rereadingsOf(item)) {
      // The parser waits for more text once there are drafts, so no other reading would be used.
      if (this.drafts && !this.isWhole) break;
      const read = cursor.recover(recovery, () => {
        const isFree = isPrinted && call === item;
        if (!isFree && !isTagged && !this.mayStart(cursor, call)) return undefined;
        const { hitEnd } = cursor;
        let isRefused = false;
        const allows = (name: string): boolean => {
          isRefused = !isFree && !isKnown(name);
          return !isRefused;
        };
        const found = readCall(cursor, call, this.tools, { allows, callEnds });
        // An object with another name is no call, however it goes on.
        if (isRefused && call.core[0].kind === "body") cursor.hitEnd = hitEnd;
        if (found && isSure && cursor.hitEnd) this.drafts ??= [...done, found];
        return found?.arguments.isWhole ? found : undefined;
      });
      if (read) return read;
    }
    return undefined;
  }

  /** With no `opener`, it takes any part of the template's. */
  private readOpening(cursor: Cursor, place: Place, opener?: Sequence): Opened | undefined {
    const { at } = cursor;
    if (opener && !cursor.match(opener)) return undefined;
    // Where the template prints nothing before a call, models write a marker or a word of their own.
    const isAnnounced = !opener && this.isBare && cursor.attempt(() => /\||tool|call/i.test(readMarker(cursor) ?? ""));
    if (!opener && this.isBare) cursor.match(this.format.unprinted.announcer);
    if (isAnnounced) cursor.note("unprinted-tags");
    const isPrinted = !!opener && (this.anyName || !this.isUnmarked(opener));
    const isTagged = opener ? isPrinted : isTag(cursor.matchSome(this.calls.open.own, undefined, true));
    const inList = cursor.recover("shared-wrapper", () => cursor.accept("[") && cursor.peek(() => cursor.accept("{")));
    const isSigned = isTagged || /[^\s[]/.test(literalText(opener ?? []));
    const isSure = place !== "fence" && (isSigned || (place === "start" && (!!opener || this.isBare)));
    return { at, place, isExact: !!opener, isPrinted, isTagged, isAnnounced, inList, isSure };
  }

  /** Reads what closes a run, and tells whether the calls so far count. */
  private readClosing(cursor: Cursor, opened: Opened): boolean {
    const { place, inList, isSure } = opened;
    const { close } = this.calls;
    const closes = (): boolean =>
      cursor.peek(
        () =>
          (!!close.length && cursor.match(close)) || this.replyEnds(cursor, place) || isTag(cursor.matchSome(close)),
      );
    const skipsBrackets = (most: number): boolean =>
      most > 0 && !!cursor.take(/\s*[}\])]/y) && (closes() || skipsBrackets(most - 1));
    if (!inList && cursor.peek(() => cursor.take(/\s*[}\])]/y)) && !closes())
      cursor.recover("stray-closer", () => skipsBrackets(4));
    const isExact = cursor.peek(() => (!inList || cursor.accept("]")) && cursor.match(this.calls.close));
    const isTagged = isTag(this.readClosers(cursor, inList)) || (opened.isAnnounced && !!readMarker(cursor));
    if (isSure && isExact && opened.isExact) return true;
    // An echo of the markers in ordinary tokens would otherwise pass for a call that lacks them.
    const lacksTokens = this.hasTokens && !/\x01[^\x02]/.test(cursor.text.slice(opened.at, cursor.at));
    if (place === "fence" || lacksTokens) return place !== "text" && this.replyEnds(cursor, place);
    const mayEndReply = isSure || this.isBare || place === "start";
    return isTagged || (isSure && isExact) || (mayEndReply && this.replyEnds(cursor, place));
  }

  private readNext(cursor: Cursor, opened: Opened, done: ParsedCall[]): ParsedCall | undefined {
    const { separator } = this.calls.run;
    const afterPart = (): ParsedCall | undefined => {
      const isTagged = isTag(cursor.matchSome(separator ?? [], undefined, true));
      cursor.take(/[\s}]*[,;]/y);
      if (!isTagged) cursor.note("shared-wrapper");
      // A tag after a call that had none starts a run of its own.
      if (isTagged && !opened.isTagged) return undefined;
      return this.readOne(cursor, { ...opened, isPrinted: false, isTagged }, done);
    };
    return (
      cursor.attempt(() => (separator && cursor.match(separator) ? this.readOne(cursor, opened, done) : undefined)) ??
      cursor.attempt(afterPart)
    );
  }

  /** Gives the calls up to the last one after which the run may close. */
  private readRun(cursor: Cursor, place: Place, opener?: Sequence): Run | undefined {
    const opened = this.readOpening(cursor, place, opener);
    if (!opened) return undefined;
    const calls: ParsedCall[] = [];
    let [count, end, recoveries] = [0, 0, cursor.recoveries];
    for (let call = this.readOne(cursor, opened, calls); call; call = this.readNext(cursor, opened, calls)) {
      calls.push(call);
      if (!count) end = cursor.at;
      cursor.peek(() => {
        if (this.readClosing(cursor, opened)) [count, end, recoveries] = [calls.length, cursor.at, cursor.recoveries];
      });
    }
    if (!calls.length) return undefined;
    if (cursor.hitEnd && opened.isSure) this.drafts ??= calls;
    return { calls: calls.slice(0, count), end, recoveries };
  }

  /** Tries each of the template's own openers, and then any part of one. */
  read(cursor: Cursor, place: Place): Run | undefined {
    const { open, afterText } = this.calls;
    let found: Run | undefined;
    cursor.closers = this.format.unprinted.closers.options;
    for (const opener of [...(place === "text" ? afterText : open.accepted).options, undefined]) {
      if (!found?.calls.length) found = cursor.peek(() => this.readRun(cursor, place, opener)) ?? found;
    }
    return found;
  }
}
