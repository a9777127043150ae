import { attempt, unlessRefused } from "../../runtime/attempt.ts";
import { badRequest, type Request } from "../../runtime/chat/request.ts";
import type { Template } from "../../runtime/chat/template.ts";
import { stringifyJson } from "../../runtime/json/dump.ts";
import { fieldsOf } from "../../runtime/values/fields.ts";
import { adapt } from "../adapt/adapt.ts";
import { shortId } from "../model/calls.ts";
import { sharingBudget } from "../probe/budget.ts";
import { renderTurn } from "../probe/calls.ts";
import { type Prober, proberOf } from "../probe/prober.ts";
import { replyProber } from "./emulated.ts";
import { endsWithUnits } from "./format/pattern.ts";
import { literalText, type ReplyFormat } from "./format/tree.ts";
import { replyFormat } from "./learn/format.ts";
import type { CallPiece, ReplyMessage, ReplyParser, ReplyPiece } from "./message.ts";
import { PieceParser } from "./parse/call-pieces.ts";
import { CallReader } from "./parse/calls.ts";
import { Parser, type Setup, type State } from "./parse/parser.ts";
import { schemasOf } from "./schema.ts";

export function promptOf(prober: Prober, request: Request | undefined): string {
  const prompted = { ...fieldsOf(request), add_generation_prompt: true } as Request;
  for (const shaped of [() => prompted, () => adapt(prober.template, prompted, { emulateTools: true })]) {
    const prompt = unlessRefused(() => prober.template.apply(shaped()));
    if (prompt !== undefined) return prompt;
  }
  return renderTurn(prober, [], { add_generation_prompt: true }) ?? "";
}

export function firstState(prober: Prober, { reasoning }: ReplyFormat, request: Request | undefined): State {
  const continued = fieldsOf(request).continue_final_message;
  if (continued) return continued === true || continued === "content" ? "content" : "reasoning";
  const opener = reasoning?.open.accepted.options.at(-1);
  return opener && endsWithUnits(promptOf(prober, request), literalText(opener)) ? "opened" : "start";
}

export function formatOf(template: Template, request?: Request): ReplyFormat {
  return replyProber(template, request).learn(replyFormat);
}

export interface ParserOptions {
  callPieces?: boolean;
  /** False reads nothing as a call. */
  calls?: boolean;
  /** The template's format with stand-ins for its markers, and what turns those in a value back into text. */
  format?: ReplyFormat;
  spell?: (text: string) => string;
}

function setupFor(template: Template, request?: Request, options: ParserOptions = {}): Setup {
  return sharingBudget(() => {
    const prober = proberOf(template, request, true);
    const printed = formatOf(template, request);
    const { format = printed, spell } = options;
    const { tools, messages } = fieldsOf(request);
    const readsCalls = format.calls && options.calls !== false && !(Array.isArray(tools) && !tools.length);
    return {
      format,
      spell,
      reader: readsCalls ? new CallReader(format, schemasOf(tools), request === undefined) : undefined,
      state: firstState(prober, printed, request),
      turn: Array.isArray(messages) ? messages.length : 0,
      asksFor: (tag) => !format.markers.includes(tag) && promptOf(prober, request).includes(spell?.(tag) ?? tag),
    };
  });
}

export function parserFor(
  template: Template,
  request: Request | undefined,
  options: ParserOptions,
): ReplyParser<ReplyPiece | CallPiece> {
  const setup = setupFor(template, request, options);
  if (!options.callPieces) return new Parser(setup);
  const last = [fieldsOf(request).messages].flat().at(-1);
  return new PieceParser(setup, shortId(`${attempt(() => stringifyJson(last ?? null))}`));
}

/** The streaming form of `parseReply`. With `callPieces`, it also gives each call's name and arguments as they come. */
export function createReplyParser(template: Template, request?: Request, options?: { callPieces?: false }): ReplyParser;
export function createReplyParser(
  template: Template,
  request: Request | undefined,
  options: { callPieces?: boolean },
): ReplyParser<ReplyPiece | CallPiece>;
export function createReplyParser(
  template: Template,
  request?: Request,
  options?: { callPieces?: boolean },
): ReplyParser<ReplyPiece | CallPiece> {
  return parserFor(template, request, { callPieces: options?.callPieces });
}

/**
 * The message that a model's generated text stands for. `request` is what it was asked: its tools give the arguments
 * their types, and its prompt may have opened the reasoning. What can't be read as a call stays in `content`.
 */
export function parseReply(template: Template, text: string, request?: Request): ReplyMessage {
  if (typeof text !== "string") badRequest("parseReply takes the generated text as a string");
  const parser = new Parser(setupFor(template, request));
  parser.push(text);
  parser.end();
  return parser.message;
}
