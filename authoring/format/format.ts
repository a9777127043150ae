// Gives each tag a line of its own. Every tag strips the whitespace before it and all text is in strings, so layout is free.
import { translate } from "../../compiler/compile.ts";
import { js } from "../../compiler/emit/code.ts";
import { emitJavaScript } from "../../compiler/emit/javascript.ts";
import { tokenize } from "../../compiler/syntax/parse.ts";
import { BlockClose, BlockOpen, PrintClose, Text } from "../../compiler/syntax/tokens.ts";
import { matchComment } from "../../compiler/syntax/whitespace.ts";
import { badRequest } from "../../runtime/chat/request.ts";
import type { Definition, NamedSource } from "../../runtime/chat/template.ts";
import { DEFAULT_LIMITS, type Limits } from "../../runtime/limits.ts";
import { quote } from "./quote.ts";
import { linesOf, type Piece, piecesOf } from "./spacing.ts";

const INDENT = "    ";
const OPENS_BODY = ["if", "elif", "else", "for", "with", "macro", "call", "filter", "generation", "block"];

class Writer {
  readonly lines: string[] = [];
  #depth = 0;
  /** The whitespace since the last tag, which prints nothing. */
  #gap = "";

  skip(whitespace: string): void {
    this.#gap += whitespace;
  }

  tag(open: string, pieces: Piece[], close: string): void {
    const name = open === "{%-" ? pieces[0].text : "";
    if (/^(?:end|el)/.test(name)) this.#depth--;
    const indent = INDENT.repeat(this.#depth);
    this.#add(`${indent}${open} ${linesOf(pieces, indent.length).join(`\n${indent}${INDENT}`)} ${close}`);
    const assigns = pieces.some(({ text, depth }) => text === "=" && !depth);
    if (OPENS_BODY.includes(name) || (name === "set" && !assigns)) this.#depth++;
  }

  /** One that ended a line after a tag stays there. */
  comment(image: string, rest: string): void {
    const whole = image.trimEnd();
    const body = whole.replace(/^\{#[-+]?|[-+]?#\}$/g, "").replace(/\r\n?/g, "\n");
    const text = body.includes("\n") ? `{#-${body}${/\s$/.test(body) ? "" : " "}#}` : `{#- ${body.trim()} #}`;
    const trails =
      this.lines.length && !/[\r\n]/.test(this.#gap) && /^[ \t]*[\r\n]/.test(image.slice(whole.length) + rest);
    if (trails) this.lines[this.lines.length - 1] += ` ${text}`;
    else this.#add(INDENT.repeat(this.#depth) + text);
    this.#gap = image.slice(whole.length);
  }

  #add(line: string): void {
    if (this.lines.length && /\n[ \t\r]*\n/.test(this.#gap)) this.lines.push("");
    this.lines.push(line);
    this.#gap = "";
  }
}

function layOut(source: string, limits: Limits, splitsText: boolean): string {
  const tokens = tokenize(source, limits);
  const writer = new Writer();
  let done = 0;
  function commentsUpTo(end: number): void {
    while (done < end && source.startsWith("{#", done)) {
      const [image] = matchComment(source, done) as [string];
      done += image.length;
      writer.comment(image, `${source.slice(done, done + 80)}\n`);
    }
  }
  for (let index = 0; index < tokens.length; index++) {
    const { tokenType, startOffset, image, payload } = tokens[index];
    commentsUpTo(startOffset);
    if (tokenType === Text) {
      const lines: string[] = !payload ? [] : splitsText ? payload.split(/(?<=\n)(?!\n)/) : [payload];
      for (const line of lines) writer.tag("{{-", [{ text: quote(line), isSpaced: false, depth: 0 }], "}}");
      writer.skip(image.slice(image.trimEnd().length + (payload ? payload.length - payload.trimEnd().length : 0)));
    } else {
      const images: string[] = [];
      while (tokens[++index].tokenType !== PrintClose && tokens[index].tokenType !== BlockClose)
        images.push(tokens[index].image);
      const isStatement = tokenType === BlockOpen;
      writer.tag(isStatement ? "{%-" : "{{-", piecesOf(images, isStatement), isStatement ? "%}" : "}}");
      writer.skip(tokens[index].image.slice(tokens[index].image.trimEnd().length));
    }
    done = tokens[index].startOffset + tokens[index].image.length;
  }
  commentsUpTo(source.length);
  const text = writer.lines.map((line) => `${line}\n`).join("");
  return source.includes("\r\n") ? text.replaceAll("\n", "\r\n") : text;
}

/** The same template, laid out to be read. It throws a TemplateError if the source doesn't compile. */
export function format(definition: Definition, named: NamedSource): string {
  const limits = { ...DEFAULT_LIMITS, ...definition.limits };
  const codeOf = (source: string): string =>
    translate(
      {
        ...definition,
        limits: { ...limits, sourceLength: Math.max(limits.sourceLength, source === named.source ? 0 : source.length) },
      },
      { ...named, source },
      (program) => emitJavaScript(program, js`sites`).code.toString(),
    );
  const before = codeOf(named.source);
  // A text that is cut into lines is joined again as it is lowered, but not in every place.
  for (const splitsText of [true, false]) {
    const formatted = layOut(named.source, limits, splitsText);
    if (formatted === named.source || codeOf(formatted) === before) return formatted;
  }
  return badRequest(`${named.file} is left as it is: formatting would change its compiled code`);
}
