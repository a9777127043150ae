// Reads a run of tool calls. Models leave out what their template prints around them, so what is missing must be made
// up for: by a tool's name, and by a tag on one side or by the calls being all that is left.

import { hasWord, isTag, markersIn } from "../markers.ts";
import type { Fields } from "../probe/prober.ts";
import { type ParsedCall, readCall } from "./call.ts";
import type { Cursor } from "./cursor.ts";
import { MOST_ENDINGS, readEnding } from "./endings.ts";
import { readMarker } from "./header.ts";
import type { CallEnds } from "./parameters.ts";
import { STAND_IN } from "./stand-ins.ts";
import { type Call, type Calls, literalsIn, literalText, type ReplyFormat, type Sequence } from "./tree.ts";

/** Where in a reply a run is sought. "fence" is the start of a code fence that starts the reply. */
export type Place = "start" | "text" | "fence";

export interface Run {
  /** None where the text up to `end` only looks like calls. */
  calls: ParsedCall[];
  end: number;
}

/** The body that most models know, whatever their template prints. */
const USUAL_CALL: Call = {
  core: [{ kind: "body", paths: { name: ["name"], arguments: ["arguments"] }, printed: [] }],
  dialect: {},
};

export class CallReader {
  /** The calls that were being written where the text ran out, if they are sure to count once they are whole. */
  drafts: ParsedCall[] | undefined;
  private readonly calls: Calls;
  /** Whether no word of the template's stands around a call. */
  private readonly isBare: boolean;
  private readonly hasTokens: boolean;

  constructor(
    private readonly format: ReplyFormat,
    private readonly tools: Map<string, Fields>,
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
      const spare = this.format.habits.closers.options.find((closer) => cursor.match(closer));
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
    const keys = first.kind === "body" ? [...Object.values(first.paths).flat(), "parameters", "type"] : undefined;
    return cursor.peek(() =>
      keys
        ? cursor.accept("{") && !!cursor.take(/\s*["']?/y) && keys.some((key) => key && cursor.accept(key))
        : [...this.tools.keys()].some((name) => cursor.accept(name)),
    );
  }

  /** `isPrinted` tells that a marker stood before the call just as the template prints it. */
  private readOne(
    cursor: Cursor,
    place: Place,
    isPrinted: boolean,
    isOpened: boolean,
    done?: ParsedCall[],
  ): ParsedCall | undefined {
    const { item } = this.calls.run;
    const callEnds = this.callEnds(cursor, place);
    const isKnown = (name: string): boolean => this.tools.has(name) || (isOpened && !this.tools.size);
    const read = (call: Call, isLoose: boolean): ParsedCall | undefined =>
      cursor.attempt(() => {
        const isFree = isPrinted && !isLoose;
        if (!isFree && !isOpened && !this.mayStart(cursor, call)) return undefined;
        const { hitEnd } = cursor;
        let isRefused = false;
        const allows = (name: string): boolean => {
          isRefused = !isFree && !isKnown(name);
          return !isRefused;
        };
        const found = readCall(cursor, call, this.tools, { isLoose, allows, callEnds });
        // An object with another name is no call, however it goes on.
        if (isRefused && call.core[0].kind === "body") cursor.hitEnd = hitEnd;
        if (found && done && cursor.hitEnd) this.drafts ??= [...done, found];
        return found?.arguments.isWhole ? found : undefined;
      });
    return (
      read(item, false) ??
      (item.core.length > 1 ? read(item, true) : undefined) ??
      (item.core[0].kind === "body" ? undefined : read(USUAL_CALL, true))
    );
  }

  /** Reads what there is of an opener, and tells whether that holds a tag. */
  private readOpener(cursor: Cursor): boolean {
    if (this.isBare && !cursor.attempt(() => /\||tool|call/i.test(readMarker(cursor) ?? "")))
      cursor.match(this.format.habits.announcer);
    return isTag(cursor.matchSome(this.calls.open.own));
  }

  /** With no `opener`, it takes any part of the template's. */
  private readRun(cursor: Cursor, place: Place, opener?: Sequence): Run | undefined {
    const { run, close } = this.calls;
    const start = cursor.at;
    if (opener && !cursor.match(opener)) return undefined;
    const isPrinted = !!opener && (this.anyName || !this.isUnmarked(opener));
    const isOpened = opener ? isPrinted : this.readOpener(cursor);
    const isAnnounced = this.isBare && markersIn(cursor.text.slice(start, cursor.at)).length > 0;
    const inList = run.item.core[0].kind === "body" && cursor.accept("[");
    const isSure = place !== "fence" && (!!opener || (this.isBare && place === "start") || isOpened);
    const calls: ParsedCall[] = [];
    const drafts = isSure ? calls : undefined;
    const readClose = (): boolean => {
      const isExact = cursor.peek(() => !inList && cursor.match(close));
      const isClosed = isTag(this.readClosers(cursor, inList)) || (isAnnounced && !!readMarker(cursor));
      const written = cursor.text.slice(start, cursor.at);
      const ends = (): boolean => this.replyEnds(cursor, place);
      if (opener && isExact && place !== "fence") return true;
      // An echo of the markers in ordinary tokens would otherwise be a call that lacks them.
      const isForged = this.hasTokens && place === "text" && !/\x01[^\x02]/.test(written);
      if (place === "fence" || isForged) return !isForged && ends();
      return (
        isClosed ||
        (isSure && (isExact || (inList && written.endsWith("]")))) ||
        ((isSure || this.isBare || place === "start") && ends())
      );
    };
    const readNext = (): ParsedCall | undefined =>
      cursor.attempt(() =>
        run.separator && cursor.match(run.separator)
          ? this.readOne(cursor, place, isPrinted, isOpened, drafts)
          : undefined,
      ) ??
      cursor.attempt(() => {
        const isMarked = isTag(cursor.matchSome(run.separator ?? []));
        cursor.take(/\s*[,;]/y);
        return isMarked && !isOpened ? undefined : this.readOne(cursor, place, false, isMarked, drafts);
      });
    let [count, end] = [0, start];
    for (let call = this.readOne(cursor, place, isPrinted, isOpened, drafts); call; call = readNext()) {
      calls.push(call);
      const closed = cursor.peek(() => readClose() && cursor.at);
      if (closed) [count, end] = [calls.length, closed];
      else if (!count) end = cursor.at;
    }
    if (calls.length && cursor.hitEnd) this.drafts ??= drafts;
    return calls.length ? { calls: calls.slice(0, count), end } : undefined;
  }

  /** Tries each of the template's own openers, and then any part of one. */
  read(cursor: Cursor, place: Place): Run | undefined {
    const { open, afterText } = this.calls;
    let found: Run | undefined;
    for (const opener of [...(place === "text" ? afterText : open.accepted).options, undefined]) {
      if (!found?.calls.length) found = cursor.peek(() => this.readRun(cursor, place, opener)) ?? found;
    }
    return found;
  }
}
