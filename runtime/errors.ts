export type ErrorKind = "syntax" | "raised" | "runtime" | "request" | "limit";

/** The text that an error points into. */
export interface SourceFile {
  file: string;
  source: string;
}

const EXCERPT_REACH = 60;
const BRAND = /* @__PURE__ */ Symbol.for("chatc.TemplateError");

export class TemplateError extends Error {
  readonly kind: ErrorKind;
  readonly file?: string;
  /** Counted from 1, as is `column`. Both are absent when the fault has no place in a text. */
  readonly line?: number;
  readonly column?: number;
  /** The reason with its position, source line and caret. It is also the message, unless the template raised one. */
  readonly report: string;

  constructor(kind: ErrorKind, reason: string, where?: SourceFile, offset = 0) {
    super(reason);
    this.name = "TemplateError";
    this.kind = kind;
    this.report = reason;
    Object.defineProperty(this, BRAND, { value: true });
    if (!where) return;
    const lines = where.source.slice(0, offset).split(/\r\n?|\n/);
    const before = lines.at(-1) as string;
    const shown = before.slice(-EXCERPT_REACH);
    const after = where.source.slice(offset, offset + EXCERPT_REACH).split(/[\r\n]/)[0];
    this.file = where.file;
    this.line = lines.length;
    this.column = [...before].length + 1;
    this.report = `${where.file}:${this.line}:${this.column}: ${reason}\n  ${shown}${after}\n  ${shown.replace(/[^\t]/gu, " ")}^`;
    if (kind !== "raised") this.message = this.report;
  }

  // A compiled module carries its own copy of this class.
  static override [Symbol.hasInstance](value: unknown): boolean {
    return value instanceof Error && BRAND in value;
  }
}

/** What a helper throws. It knows what went wrong but not where; `locate` adds that. */
export class Fault {
  constructor(
    readonly reason: string,
    readonly kind: ErrorKind = "runtime",
    /** What the operand at fault turned out to be, such as "None". */
    readonly found?: string,
    readonly operand = 0,
  ) {}
}

export function fail(reason: string, kind?: ErrorKind): never {
  throw new Fault(reason, kind);
}

/** An operation that can fail: its offset in the source, then how far from there each operand starts and ends. */
export type Site = [offset: number, ...operands: number[]];

/** How V8, JavaScriptCore and SpiderMonkey word their bounds on the stack, strings, arrays, Maps and BigInts. */
const ENGINE_LIMIT =
  /maximum (call stack|bigint|size exceeded|string size)|^(invalid string length|out of memory|bigint is too)|\barray (length|size)/i;

/** Only its words tell such an error from any other RangeError. Firefox calls some of them InternalErrors. */
export function isEngineLimit(thrown: unknown): thrown is Error {
  return thrown instanceof RangeError
    ? ENGINE_LIMIT.test(thrown.message)
    : thrown instanceof Error && thrown.name === "InternalError";
}

/** Turns a Fault at `site`, or one of the engine's own limits, into a TemplateError. Anything else passes through. */
export function locate(thrown: unknown, where: SourceFile | undefined, [offset, ...operands]: Site): unknown {
  if (thrown instanceof Fault) {
    const start = offset + operands[thrown.operand * 2];
    const length = offset + operands[thrown.operand * 2 + 1] - start;
    const spelling = length
      ? where?.source.slice(start, start + Math.min(length, EXCERPT_REACH)).replace(/\s+/g, " ")
      : "the value";
    const culprit = thrown.found ? `: ${spelling}${length > EXCERPT_REACH ? "…" : ""} is ${thrown.found}` : "";
    return new TemplateError(thrown.kind, thrown.reason + culprit, where, offset);
  }
  if (isEngineLimit(thrown)) {
    return new TemplateError("limit", `Too large or too deep for this engine (${thrown.message})`, where, offset);
  }
  return thrown;
}
