// Decides which control tokens in a prompt are there by right: the template's own, and those that their author may write.

import { describePath } from "../../chat/model/chat.ts";
import { type Trace, trace, traceMessages } from "../../chat/trace/trace.ts";
import type { Span } from "../../chat/trace/tracer.ts";
import { attempt } from "../../runtime/attempt.ts";
import { badRequest, type Request } from "../../runtime/chat/request.ts";
import { definitionOf, type RenderOptions, type Template } from "../../runtime/chat/template.ts";
import type { Path } from "../../runtime/values/origin.ts";
import type { ControlTokens } from "../options/control-modes.ts";
import { type Guard, TokenFinder } from "./added-tokens.ts";
import { type ControlTokenRules, PART_TYPES, USUAL_ROLES } from "./control-tokens.ts";
import { breakerFor, mapStrings, someString, withoutBreakers } from "./cues.ts";
import { textOf } from "./template-text.ts";
import { valueAt, type Writer, writersIn } from "./writers.ts";

/** Data that has a part in a token which it may not write. */
export interface Forger extends Pick<Writer, "field"> {
  /** Whether the whole token is from this one field. */
  isWhole: boolean;
}

export type ForgerFinder = (start: number, end: number, token: string) => Forger | undefined;

export interface GuardedText {
  text: string;
  findForger: ForgerFinder;
  /** A trace of that same text, with at least the spans of the messages' values. */
  trace(): Trace;
}

/** Stands for an opener. No filter escapes it, trims it or changes its case. */
const BLANK = "~";

const isTokenVariable = (path: Path): boolean => path.length === 1 && `${path[0]}`.endsWith("_token");
const escapeForPattern = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

export class PromptGuard {
  readonly #template: Template;
  readonly #rules: ControlTokenRules;
  /** Finds the guarded tokens as they are spelled. */
  readonly finder: TokenFinder;
  readonly #guarded: Set<string>;
  /** The usual roles, and the words that the template quotes, among which are the roles of its own. */
  readonly #roles: Set<string>;
  /** Each character with which a token starts, in either case, and the escape with which JSON can spell any. */
  readonly #openers: string[];
  readonly #cues: RegExp | undefined;
  /** Whether each cue starts with an opener that has no other case, so that a request with no opener holds no cue. */
  readonly #cuesNeedOpener: boolean;
  readonly #printedWhole = new Map<string, boolean>();
  #printsAllWhole: boolean | undefined;

  constructor(template: Template, rules: ControlTokenRules) {
    const { literals, cues } = textOf(template);
    const words = literals.filter((text) => /^[\w-]+$/.test(text));
    const firsts = rules.tokens.flatMap(({ content: [first] }) => [first, first.toLowerCase(), first.toUpperCase()]);
    const longestFirst = cues.toSorted((a, b) => b.length - a.length);
    this.#template = template;
    this.#rules = rules;
    this.finder = new TokenFinder(rules.tokens.map((token) => [token.content, token]));
    this.#guarded = new Set(rules.tokens.map(({ content }) => content));
    this.#roles = new Set([...USUAL_ROLES, ...words].map((role) => role.toLowerCase()));
    this.#openers = [...new Set(firsts), "\\u"];
    this.#cues = cues.length ? new RegExp(longestFirst.map(escapeForPattern).join("|"), "gi") : undefined;
    this.#cuesNeedOpener = cues.every(([first]) => this.#openers.includes(first) && !/\p{Cased}/u.test(first));
  }

  /**
   * The prompt, and the means to check its tokens. Tracing takes several times as long as rendering, so it waits until
   * a token turns up that data could have had a part in. Most requests have none. `rendered` is what `apply` or
   * `traceMessages` gave under the same options, if the caller has it.
   */
  render(request: Request, options: RenderOptions = {}, rendered?: string | Trace): GuardedText {
    const clock = { now: options.now ?? new Date() };
    const hasOpener = this.#hasOpener(request);
    const hidden = hasOpener || !this.#cuesNeedOpener ? this.#traceWithoutCues(request, clock) : undefined;
    if (hidden) return { text: hidden.text, findForger: this.forgerFinder(request, hidden), trace: () => hidden };
    const known = typeof rendered === "object" ? rendered : undefined;
    const text = typeof rendered === "string" ? rendered : (known?.text ?? this.#template.apply(request, clock));
    const inertText = hasOpener ? this.#withoutOpeners(request, text, clock) : text;
    let traced: ForgerFinder | undefined;
    const findForger: ForgerFinder = (start, end, token) => {
      if (inertText?.startsWith(token, start) && this.#isPrintedWhole(token)) return undefined;
      traced ??= this.forgerFinder(request, trace(this.#template, request, clock));
      return traced(start, end, token);
    };
    return { text, findForger, trace: () => known ?? traceMessages(this.#template, request, clock) };
  }

  /** Whether the request's data is sure to have no part in any token as it is spelled. This takes no rendering. */
  isInert(request: Request): boolean {
    this.#printsAllWhole ??= [...this.#guarded].every((token) => this.#isPrintedWhole(token));
    return this.#printsAllWhole && !this.#hasOpener(request);
  }

  #hasOpener(request: Request): boolean {
    return someString(request, this.#holdsOpener);
  }

  readonly #holdsOpener = (text: string): boolean => {
    for (const opener of this.#openers) if (text.includes(opener)) return true;
    return false;
  };

  /**
   * The prompt for a request whose openers are blanked out, if it differs from `text` in nothing else. Data can start
   * no token there, so a token that stands at the same place in both is the template's. Code and HTML thus need no trace.
   */
  #withoutOpeners(request: Request, text: string, clock: RenderOptions): string | undefined {
    if (textOf(this.#template).editsLiterals) return undefined;
    const blanked = (string: string): string =>
      this.#openers.reduce((rest, opener) => rest.replaceAll(opener, BLANK.repeat(opener.length)), string);
    const inertText = attempt(() => {
      const inert = mapStrings(request, (string) => (this.#holdsOpener(string) ? blanked(string) : string));
      return this.#hasOpener(inert) ? undefined : this.#template.apply(inert, clock);
    });
    return typeof inertText === "string" && blanked(inertText) === blanked(text) ? inertText : undefined;
  }

  /** `trace`, in which the template can't take a marker in the data for structure. */
  trace(request: Request, options: RenderOptions = {}): Trace {
    const clock = { now: options.now ?? new Date() };
    return this.#traceWithoutCues(request, clock) ?? trace(this.#template, request, clock);
  }

  /** Whether the template leaves data no way to finish this token, as it does with `'<|' + role` or `'<|%s|>' % role`. */
  #isPrintedWhole(token: string): boolean {
    let isWhole = this.#printedWhole.get(token);
    if (isWhole !== undefined) return isWhole;
    const { literals, editsLiterals } = textOf(this.#template);
    const starts = Array.from({ length: token.length - 1 }, (_, index) => escapeForPattern(token.slice(0, index + 1)));
    const unfinished = new RegExp(`(?:${starts.join("|")})(?:\\s*$|[%{])`, "i");
    const texts = [...literals, ...Object.values(definitionOf(this.#template).specialTokens ?? {})];
    isWhole = !editsLiterals && !texts.some((text) => unfinished.test(text));
    this.#printedWhole.set(token, isWhole);
    return isWhole;
  }

  /** Undefined if the request holds no cue that has to be hidden. */
  #traceWithoutCues(request: Request, clock: RenderOptions): Trace | undefined {
    const cues = this.#cues;
    if (!cues || !someString(request, (text) => text.search(cues) >= 0)) return undefined;
    const breaker = breakerFor(request);
    const writersOf = writersIn(request);
    let hidesToken = false;
    const broken = mapStrings(request, (text, path) => {
      if (isTokenVariable(path) || text.search(cues) < 0) return text;
      const writerAt = writersOf(path);
      return text.replace(cues, (cue: string, start: number) => {
        const { author } = writerAt(start, start + cue.length);
        const isGuarded = this.#guarded.has(cue);
        // Other variables are settings, which a template is meant to read.
        const isSetting = !isGuarded && !["messages", "tools", "documents"].includes(path[0] as string);
        if (isSetting || (isGuarded ? this.#rules.mayWrite(author, cue) : author !== "data")) return cue;
        hidesToken ||= isGuarded;
        return cue[0] + breaker + cue.slice(1);
      });
    });
    if (broken === request) return undefined;
    const hidden = withoutBreakers(trace(this.#template, broken, clock), breaker);
    // What a template makes of a cue that is no token stays as in Python, unless it changes the prompt's tokens.
    return hidesToken || !this.#rendersTokensOf(hidden.text, request, clock) ? hidden : undefined;
  }

  #rendersTokensOf(text: string, request: Request, clock: RenderOptions): boolean {
    const tokensIn = (prompt: string): string =>
      this.finder
        .split(prompt)
        .flatMap(({ token }) => token?.content ?? [])
        .join();
    const plain = attempt(() => this.#template.apply(request, clock));
    return typeof plain === "string" && (plain === text || tokensIn(plain) === tokensIn(text));
  }

  /** Whether a span is a name that the caller chose for the template to build a token around, or a token's variable. */
  #isTrusted(request: Request, printed: string, path: Path): boolean {
    const inMessage = path[0] === "messages";
    const isRole = inMessage && path.length === 3 && path[2] === "role";
    const isType = inMessage && path.length === 5 && path[2] === "content" && path[4] === "type";
    const value = (isTokenVariable(path) || isRole || isType) && valueAt(request, path);
    if (typeof value !== "string") return false;
    const name = value.toLowerCase();
    // A span may hold more than its value: the key before it, or text that a filter mixed it with.
    if (!name.includes(printed.toLowerCase())) return false;
    return isRole ? this.#roles.has(name.trim()) : !isType || PART_TYPES.includes(name.trim());
  }

  forgerFinder(request: Request, { text, spans }: Pick<Trace, "text" | "spans">): ForgerFinder {
    const writersOf = writersIn(request);
    /** The writer of a range of the prompt within this span. Undefined for a span that is trusted. */
    const writersInSpan = ({ start, end, path }: Span): ((from: number, to: number) => Writer) | undefined => {
      const printed = text.slice(start, end);
      if (this.#isTrusted(request, printed, path)) return undefined;
      const value = valueAt(request, path);
      const offset = typeof value === "string" ? value.indexOf(printed) : -1;
      const isPlaced = offset >= 0 && !(value as string).includes(printed, offset + 1);
      const writerAt = writersOf(path);
      return (from, to) => (isPlaced ? writerAt(offset + from - start, offset + to - start) : writerAt(-1, -1));
    };
    const known = new Map<Span, ReturnType<typeof writersInSpan>>();
    let next = 0;
    return (start, end, token) => {
      while (next > 0 && spans[next - 1].end > start) next--;
      while (next < spans.length && spans[next].end <= start) next++;
      for (let index = next; index < spans.length && spans[index].start < end; index++) {
        const span = spans[index];
        if (!known.has(span)) known.set(span, writersInSpan(span));
        const writer = known.get(span)?.(Math.max(start, span.start), Math.min(end, span.end));
        if (writer && !this.#rules.mayWrite(writer.author, token))
          return { field: writer.field, isWhole: span.start <= start && end <= span.end };
      }
      return undefined;
    };
  }
}

/** A guard, for the modes that have one, that also tells whether it has turned a token into text. */
export type CountingGuard = Guard & { hasEscaped: boolean };

export function guardOf(mode: ControlTokens, findForger: ForgerFinder): CountingGuard {
  const guard: CountingGuard = (start, end, token) => {
    const forger = findForger(start, end, token);
    if (!forger) return true;
    if (mode === "reject")
      badRequest(`${describePath(forger.field())} holds ${forger.isWhole ? "" : "part of "}the control token ${token}`);
    guard.hasEscaped = true;
    return false;
  };
  guard.isolates = true;
  guard.hasEscaped = false;
  return guard;
}
