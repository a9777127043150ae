import { attempt, unlessRefused } from "../../runtime/attempt.ts";
import { badRequest, type Request } from "../../runtime/chat/request.ts";
import type { Template } from "../../runtime/chat/template.ts";
import { stringifyJson } from "../../runtime/json/dump.ts";
import { fieldsOf } from "../../runtime/values/fields.ts";
import { adaptChat } from "../adapt/adapt.ts";
import { shortId } from "../model/calls.ts";
import { readChat } from "../model/read.ts";
import { planVariables } from "../plan/thinking.ts";
import { sharingBudget } from "../probe/budget.ts";
import { renderTurn } from "../probe/calls.ts";
import { proberOf } from "../probe/prober.ts";
import { replyProber } from "./emulated.ts";
import { endsWithUnits } from "./format/pattern.ts";
import { literalText, type ReplyFormat } from "./format/tree.ts";
import { replyFormat } from "./learn/format.ts";
import type { CallPiece, ReplyMessage, ReplyParser, ReplyPiece } from "./message.ts";
import { PieceParser } from "./parse/call-pieces.ts";
import { CallReader } from "./parse/calls.ts";
import { Parser, type Setup, type State } from "./parse/parser.ts";
import { schemasOf } from "./schema.ts";

/** What a reply answers. */
export interface Question {
  template: Template;
  request: Request | undefined;
  prompt(): string;
}

function promptOf(template: Template, request: Request | undefined): string {
  const prompted = { ...planVariables(template, fieldsOf(request)), add_generation_prompt: true } as Request;
  return (
    unlessRefused(() => template.apply(prompted)) ??
    unlessRefused(() => adaptChat(template, readChat(prompted), { emulateTools: true }).prompt) ??
    renderTurn(proberOf(template, prompted, true), [], { add_generation_prompt: true }) ??
    ""
  );
}

/** Without `prompt`, the request is rendered once, if at all. */
export function questionOf(template: Template, request: Request | undefined, prompt?: string): Question {
  return { template, request, prompt: () => (prompt ??= promptOf(template, request)) };
}

export function firstState({ request, prompt }: Question, { reasoning }: ReplyFormat): State {
  const continued = fieldsOf(request).continue_final_message;
  if (continued) return continued === true || continued === "content" ? "content" : "reasoning";
  const opener = reasoning?.open.accepted.options.at(-1);
  return opener && endsWithUnits(prompt(), literalText(opener)) ? "opened" : "start";
}

export function formatOf(template: Template, request?: Request): ReplyFormat {
  return replyProber(template, request).learn(replyFormat);
}

export interface ParserOptions {
  callPieces?: boolean;
  /** The prompt that the model was given, if the caller has it. */
  prompt?: string;
  /** False reads nothing as a call. */
  calls?: boolean;
  /** The template's format with stand-ins for its markers, and what turns those in a value back into text. */
  format?: ReplyFormat;
  spell?: (text: string) => string;
}

/** Reads the request once, for any number of parsers. */
export function parsersFor(
  template: Template,
  request?: Request,
  options: ParserOptions = {},
): () => ReplyParser<ReplyPiece | CallPiece> {
  return sharingBudget(() => {
    const question = questionOf(template, request, options.prompt);
    const printed = formatOf(template, request);
    const { format = printed, spell, callPieces } = options;
    const { tools, messages } = fieldsOf(request);
    const readsCalls = format.calls && options.calls !== false && !(Array.isArray(tools) && !tools.length);
    const schemas = readsCalls && schemasOf(tools);
    const state = firstState(question, printed);
    const idSeed = callPieces && shortId(`${attempt(() => stringifyJson([messages].flat().at(-1) ?? null))}`);
    return () => {
      const setup: Setup = {
        format,
        spell,
        reader: schemas ? new CallReader(format, schemas, request === undefined) : undefined,
        state,
        turn: Array.isArray(messages) ? messages.length : 0,
        asksFor: (tag) => !format.markers.includes(tag) && question.prompt().includes(spell?.(tag) ?? tag),
      };
      return idSeed ? new PieceParser(setup, idSeed) : new Parser(setup);
    };
  });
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
  return parsersFor(template, request, { callPieces: options?.callPieces })();
}

/**
 * The message that a model's generated text stands for. `request` is what it was asked: its tools give the arguments
 * their types, and its prompt may have opened the reasoning. What can't be read as a call stays in `content`.
 */
export function parseReply(template: Template, text: string, request?: Request): ReplyMessage {
  if (typeof text !== "string") badRequest("parseReply takes the generated text as a string");
  const parser = parsersFor(template, request)();
  parser.push(text);
  parser.end();
  return parser.message;
}
